import {
  type AgentEvent,
  beforeRun,
  beforeStop,
  type Extension,
  observe,
  on,
  type PromptSection,
  prepare,
  promptSections,
  type RunScope,
  reachMilestone,
  reminder,
  sessionDeleted,
  type Transition,
} from "@halyard/core";
import { tools, withholdTool } from "@halyard/tools";
import { hasNews } from "../background.js";
import { offersAgents, shapeChild } from "../points.js";
import type { Subagents } from "../subagents.js";
import { type TaskSettings, taskListOf } from "../tasks/shared-tasks.js";
import { TASK_TOOL_NAMES } from "../tasks/task-tools.js";
import { deliveredMail, sortMail } from "./delivery.js";
import { LEAD, Mailboxes } from "./mailboxes.js";
import { COORDINATOR_STATE_KEY, isCoordinated, isLead, type Member, memberOf } from "./membership.js";
import { LEAD_PROMPT, teammatePrompt } from "./prompts.js";
import { NAME_PATTERN, teamTools } from "./team-tools.js";

export interface CoordinatorSettings {
  /** Whether new sessions start in the mode. One that has started keeps the mode that it has. */
  readonly isOn: boolean;
  readonly subagents: Subagents;
  readonly tasks: TaskSettings;
}

const TEAMMATE_TOOLS = ["SendMessage", ...TASK_TOOL_NAMES];
const LEAD_TOOLS = new Set([
  ...TEAMMATE_TOOLS,
  ...["Agent", "TaskOutput", "TaskStop", "TeamCreate", "TeamDelete"],
  ...["AskUserQuestion", "EnterPlanMode", "ExitPlanMode", "ReadResult"],
]);
const KEPT_WORKING = "teammate_idle_hook";
const MAX_TIMES_KEPT_WORKING = 8;

const ROLE: PromptSection = {
  name: "team",
  placement: "dynamic",
  render(run) {
    const member = memberOf(run);
    return isLead(run) ? LEAD_PROMPT : member && teammatePrompt(member.name, member.teamName);
  },
};

/** A root that only plans and delegates, and the teams that it leads. */
export function coordinatorMode({ isOn, subagents, tasks }: CoordinatorSettings): Extension {
  const offered = teamTools(subagents, (run) => taskListOf(run, tasks));
  return {
    name: "coordinator",
    projections: [deliveredMail],
    handlers: [
      on(beforeRun, (_, run) =>
        isOn && !run.parent && !run.view.prompt
          ? [{ type: "state_changed", state: { [COORDINATOR_STATE_KEY]: true } }]
          : undefined,
      ),
      on(promptSections, (run) => (isCoordinated(run) ? [ROLE] : [])),
      on(tools, (run) => (isCoordinated(run) ? offered : [])),
      on(withholdTool, ({ name }, run) => isLead(run) && !LEAD_TOOLS.has(name)),
      on(offersAgents, isLead),
      on(shapeChild, async ({ request }, run) => {
        const { name } = request;
        const lead = run.parent ? undefined : memberOf(run);
        if (!lead || name === undefined) return undefined;
        if (name === LEAD || !new RegExp(NAME_PATTERN).test(name)) {
          throw new Error(`A teammate's name is up to 64 letters, digits, _ or -, and not "${LEAD}".`);
        }
        await lead.mailboxes.open(name);
        const options = { ...request.options, teamName: lead.teamName };
        const extraTools = [...(request.extraTools ?? []), ...TEAMMATE_TOOLS];
        return { request: { ...request, options, extraTools }, isBackground: true };
      }),
      on(prepare, (_, run) => sortMail(run, subagents)?.then(() => undefined)),
      on(observe, (event, run) => {
        // What fails here is tried again before the lead's next request, where a failure ends the run.
        if (!run.parent && isMailSent(event)) sortMail(run, subagents)?.catch(() => {});
      }),
      on(beforeStop, async (_, run) => {
        const woken = (await sortMail(run, subagents)) ?? [];
        if (woken.length > 0) {
          return { reason: "teammate_woken", append: [reminder(`Woken by a message: ${woken.join(", ")}.`)] };
        }
        const member = run.parent && memberOf(run);
        if (hasNews(run) && memberOf(run)) return { reason: "queued_input" };
        return member && goIdle(run, member);
      }),
      on(sessionDeleted, (session, store) => new Mailboxes(store, session).delete()),
    ],
  };
}

function isMailSent(event: AgentEvent): boolean {
  const own = event.type === "child_event" ? event.event : event;
  return own.type === "tool_finished" && own.toolName === "SendMessage";
}

async function goIdle(run: RunScope, { name, teamName }: Member): Promise<Transition | undefined> {
  const { block } = await reachMilestone(run, "TeammateIdle", { teammate_name: name, team_name: teamName });
  if (block === undefined || (run.view.run?.transitions[KEPT_WORKING] ?? 0) >= MAX_TIMES_KEPT_WORKING) return undefined;
  return { reason: KEPT_WORKING, append: [reminder(`A TeammateIdle hook says that you are not done: ${block}`)] };
}
