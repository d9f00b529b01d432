import {
  afterRun,
  beforeRun,
  beforeStop,
  type ConfigLayer,
  configLayers,
  type Extension,
  input,
  isRecord,
  messageOf,
  milestone,
  observe,
  on,
  prepare,
  type RunScope,
  someLayer,
} from "@halyard/core";
import type { HookEvent, HookHandler, HookSettings, Hooks } from "@halyard/hooks";
import { afterTool, answerAsk, beforeTool } from "@halyard/tools";
import type { Feature, Wiring } from "../feature.js";
import { onDemand } from "../on-demand.js";
import {
  anyObject,
  boolean,
  type Check,
  callback,
  count,
  invalidOption,
  listOf,
  name,
  oneOf,
  positiveNumber,
  recordOf,
  shape,
  text,
} from "../option-checks.js";
import { callMcpTool } from "./mcp.js";
import { matchesRule } from "./permissions.js";

export interface HooksOptions extends HookSettings {
  /** By event, in the shape of a settings file, where a handler may also be a function. */
  readonly hooks?: Hooks | undefined;
}

const common = {
  type: text,
  timeout: positiveNumber,
  async: boolean,
  asyncRewake: boolean,
  onFailure: oneOf("block", "warn"),
  if: name,
  once: boolean,
  statusMessage: text,
};
const modelHook = shape({ ...common, prompt: name, model: name }, ["prompt"]);
const handlerChecks: Record<HookHandler["type"], Check> = {
  callback: shape({ ...common, callback }, ["callback"]),
  command: shape({ ...common, command: name, args: listOf(text), shell: oneOf("bash", "powershell") }, ["command"]),
  http: shape({ ...common, url: name, headers: recordOf(text), allowedEnvVars: listOf(name) }, ["url"]),
  prompt: modelHook,
  agent: modelHook,
  mcp_tool: shape({ ...common, server: name, tool: name, input: anyObject }, ["server", "tool"]),
};

const handler: Check = (value, path) => {
  if (!isRecord(value)) return callback(value, path);
  oneOf(...Object.keys(handlerChecks))(value.type, `${path}.type`);
  handlerChecks[value.type as HookHandler["type"]](value, path);
};

const matcher: Check = (value, path) => {
  text(value, path);
  try {
    if ((value as string).trim() !== "*") new RegExp(value as string);
  } catch (error) {
    throw invalidOption(path, `must be names or a regular expression: ${messageOf(error)}`);
  }
};

const groups = listOf(shape({ matcher, timeout: positiveNumber, hooks: listOf(handler) }, ["hooks"]));

const eventChecks: Record<HookEvent, Check> = {
  PreToolUse: groups,
  PermissionRequest: groups,
  PermissionDenied: groups,
  PostToolUse: groups,
  PostToolUseFailure: groups,
  PostToolBatch: groups,
  PostModelReply: groups,
  UserPromptSubmit: groups,
  UserPromptExpansion: groups,
  PreSkillShellCommand: groups,
  SessionStart: groups,
  SessionEnd: groups,
  Setup: groups,
  Stop: groups,
  StopFailure: groups,
  SubagentStart: groups,
  SubagentStop: groups,
  PreCompact: groups,
  PostCompact: groups,
  Notification: groups,
  TaskCreated: groups,
  TaskCompleted: groups,
  TeammateIdle: groups,
  InstructionsLoaded: groups,
  CwdChanged: groups,
  FileChanged: groups,
  WorktreeCreate: groups,
  WorktreeRemove: groups,
  Elicitation: groups,
  ElicitationResult: groups,
};

const NO_LAYERS: readonly ConfigLayer[] = [];

export const hooks: Feature<HooksOptions> = {
  checks: { hooks: shape(eventChecks), maxStopHookBlocks: count, setupTrigger: oneOf("init", "maintenance") },
  extensions(wiring) {
    // Any session may add hooks, so this is there even without the option.
    const firing = onDemand({
      name: "hooks",
      isNeeded: hasHooks,
      load: () => loadHooks(wiring),
      waking: [beforeRun, input, prepare, beforeTool, answerAsk, afterTool, beforeStop, afterRun, milestone],
      standIns: [on(observe, () => {}), on(configLayers, () => NO_LAYERS)],
    });
    if (!wiring.options.hooks) return [firing];
    const layers = [{ source: "option", hooks: wiring.options.hooks } as const];
    return [{ name: "hooks-option", handlers: [on(configLayers, () => layers)] }, firing];
  },
};

function hasHooks(run: RunScope): boolean {
  return someLayer(run, (layer) => layer.hooks !== undefined);
}

async function loadHooks(wiring: Wiring): Promise<Extension> {
  const [{ hooks }, { modeOf, ruleProblem }] = await Promise.all([
    import("@halyard/hooks"),
    import("@halyard/permissions"),
  ]);
  // Callbacks need nothing of it.
  const coding = () => import("@halyard/coding");
  return hooks(
    {
      spawn: async (spec) => (await coding()).spawnLocal(spec),
      childEnv: async (env) => (await coding()).childEnv(env),
      permissionMode: modeOf,
      matchesRule,
      allowRuleProblem: (rule) => ruleProblem(rule, "allow"),
      callMcpTool: (run, call) => callMcpTool(wiring, run, call),
    },
    wiring.options,
  );
}
