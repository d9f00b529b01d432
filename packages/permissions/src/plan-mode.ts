import {
  configOf,
  type Extension,
  on,
  PERMISSION_MODE_STATE_KEY,
  type PromptSection,
  pinnedKey,
  promptSections,
  type RunScope,
} from "@halyard/core";
import { type AnyTool, beforeTool, defineTool, tools } from "@halyard/tools";
import { history } from "./history.js";
import { configuredMode, modeOf } from "./mode.js";

const PLAN_KEY = pinnedKey("plan");
const EXIT = "ExitPlanMode";
const NOT_PLANNING = "Plan mode is not on.";
const NONE: readonly AnyTool[] = [];
/** They change the session and nothing outside it, and later calls depend on the change. */
const SESSION_ONLY = { isReadOnly: true, isConcurrencySafe: false, isClearable: false, alwaysLoad: true };
const PLAN = { type: "string", minLength: 1, maxLength: 50_000, description: "The whole plan, in Markdown" } as const;

const enterPlanMode = defineTool({
  name: "EnterPlanMode",
  description:
    "Switches to plan mode, in which you can only read until the user approves a plan. " +
    "Use it before work that is large, or that could go several ways.",
  inputSchema: { type: "object", properties: {} },
  ...SESSION_ONLY,
  call(_, { state }) {
    state.set(PERMISSION_MODE_STATE_KEY, "plan");
    return "Plan mode is on.";
  },
});

const writePlan = defineTool({
  name: "WritePlan",
  description:
    "Stores your plan in plan mode, in place of any earlier one. It stays in view however long the work gets.",
  inputSchema: { type: "object", properties: { plan: PLAN }, required: ["plan"] },
  ...SESSION_ONLY,
  validateInput: (_, { run }) => (modeOf(run) === "plan" ? undefined : NOT_PLANNING),
  call({ plan }, { state }) {
    state.set(PLAN_KEY, plan);
    return "The plan is stored.";
  },
});

const exitPlanMode = defineTool({
  name: EXIT,
  description:
    "Asks the user to approve your plan, and ends plan mode if they do. Leave out `plan` to show the stored one.",
  inputSchema: { type: "object", properties: { plan: PLAN } },
  ...SESSION_ONLY,
  requiresUserApproval: true,
  validateInput({ plan }, { run, state, toolUseId }) {
    // An approver may pick the next mode before answering.
    if (modeOf(run) !== "plan" && !run.view.call(toolUseId)?.approvals.length) return NOT_PLANNING;
    return (plan ?? state.get(PLAN_KEY)) ? undefined : "There is no plan yet. Give one in `plan`.";
  },
  renderToolUseMessage: () => "Approve the plan and leave plan mode",
  call({ plan }, { run, state }) {
    if (plan) state.set(PLAN_KEY, plan);
    const next = run.view.state(history).workingMode ?? configuredMode(configOf(run)) ?? "default";
    if (modeOf(run) === "plan") state.set(PERMISSION_MODE_STATE_KEY, next === "plan" ? "default" : next);
    // In full, since the approver may have edited it.
    return `The user approved this plan. Carry it out.\n\n${state.get(PLAN_KEY) as string}`;
  },
});

const PLAN_TOOLS: readonly AnyTool[] = [enterPlanMode, writePlan, exitPlanMode];

const hasPlanTools = ({ view }: RunScope): boolean => view.prompt?.tools.some(({ name }) => name === EXIT) === true;

const PLAN_SECTION: readonly PromptSection[] = [
  {
    name: "plan mode",
    placement: "reminder",
    refresh: "turn",
    render: (run) =>
      modeOf(run) === "plan"
        ? "Plan mode is on: read and explore, but change nothing. Calls that could change something are refused. " +
          `Work out a plan and put it to the user, with ${EXIT} if you have that tool, and else as your reply.`
        : undefined,
  },
];

/** Tells the model of plan mode, in the conversation, so that a change of mode leaves the cache alone. */
export const planReminder: Extension = { name: "plan-reminder", handlers: [on(promptSections, () => PLAN_SECTION)] };

/** The tools to enter plan mode, store a plan and have it approved. A session that has them keeps them. */
export function planTools(offer: "always" | "if_started_in_plan_mode"): Extension {
  const isOffered = (run: RunScope): boolean =>
    !run.parent && (offer === "always" || (run.view.prompt ? hasPlanTools(run) : modeOf(run) === "plan"));
  return {
    name: "plan-tools",
    handlers: [
      on(tools, (run) => (isOffered(run) ? PLAN_TOOLS : NONE)),
      // The approver must see what they approve, and may edit it.
      on(beforeTool, ({ tool, input }, { view }) => {
        const plan = tool === exitPlanMode && input.plan === undefined ? view.values.get(PLAN_KEY) : undefined;
        return plan ? { input: { plan } } : undefined;
      }),
    ],
  };
}
