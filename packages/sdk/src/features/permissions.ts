import type { PermissionMode, PermissionSettings } from "@halyard/core";
import { type ConfigLayer, configLayers, type JsonObject, on, PERMISSION_MODES } from "@halyard/core";
import {
  askHost,
  type CanUseTool,
  matchesRule as matches,
  modeOf,
  permissionPolicy,
  planReminder,
  planTools,
  ruleProblem,
} from "@halyard/permissions";
import type { SessionOptions } from "@halyard/session";
import { type AnalyzeCommand, explainCall, isServerTool, type ToolCall, type Verdict } from "@halyard/tools";
import type { Feature } from "../feature.js";
import { boolean, type Check, callback, invalidOption, listOf, name, oneOf, shape, text } from "../option-checks.js";
import type { AgentOptions } from "../options.js";
import { located } from "../session.js";

export interface PermissionOptions {
  readonly permissionMode?: PermissionMode | undefined;
  /** Shaped like `permissions` in a settings file. */
  readonly permissions?: PermissionSettings | undefined;
  /** Answers the calls that ask. Without it, an ask pauses the run. */
  readonly canUseTool?: CanUseTool | undefined;
  /** Whether to offer the plan tools. Default: to sessions that start in plan mode, if any tool could change something. */
  readonly planning?: boolean | undefined;
}

export interface PermissionMethods {
  /** What rules and mode say of a call, in a new session or the one given. Nothing is run or asked, and no hook fires. */
  explainPermission(
    toolName: string,
    input: JsonObject,
    session?: SessionOptions,
  ): Promise<Pick<Verdict, "behavior" | "reason">>;
}

const rules = (behavior: Verdict["behavior"]): Check =>
  listOf((rule, path) => {
    text(rule, path);
    const problem = ruleProblem(rule as string, behavior);
    if (problem) throw invalidOption(path, `is the rule ${JSON.stringify(rule)}, which ${problem}`);
  });

const ruleChecks = { allow: rules("allow"), ask: rules("ask"), deny: rules("deny") };

export const sessionPermissions: Check = shape(ruleChecks);

function analysisLoader(): () => Promise<AnalyzeCommand> {
  let loading: Promise<AnalyzeCommand> | undefined;
  return () => (loading ??= import("@halyard/coding").then(({ analyzeCommand }) => analyzeCommand));
}

/** For a hook's `if`. */
export function matchesRule(rule: string, call: ToolCall): Promise<boolean> {
  return matches(rule, call, analysisLoader());
}

function mayChangeThings({ tools = [], mcpServers, agents }: AgentOptions): boolean {
  return Boolean(mcpServers ?? agents) || tools.some((tool) => !isServerTool(tool) && tool.isReadOnly !== true);
}

export const permissions: Feature<PermissionOptions, PermissionMethods> = {
  checks: {
    permissionMode: oneOf(...PERMISSION_MODES),
    permissions: shape({
      ...ruleChecks,
      defaultMode: oneOf(...PERMISSION_MODES, "manual"),
      additionalDirectories: listOf(name),
      disableBypassPermissionsMode: oneOf("disable"),
      disableAutoMode: oneOf("disable"),
      blockReadsOutsideWorkingDirectories: boolean,
      blockWritesOutsideWorkingDirectories: boolean,
    }),
    canUseTool: callback,
    planning: boolean,
  },
  extensions({ options }) {
    const { permissions: given, permissionMode: defaultMode = given?.defaultMode, canUseTool, planning } = options;
    const layers: ConfigLayer[] = [{ source: "option", permissions: { ...given, defaultMode } }];
    return [
      ...(given || defaultMode ? [{ name: "permission-options", handlers: [on(configLayers, () => layers)] }] : []),
      permissionPolicy(analysisLoader(), { expectsSettings: Boolean(options.settingSources?.length) }),
      planReminder,
      ...((planning ?? mayChangeThings(options)) ? [planTools(planning ? "always" : "if_started_in_plan_mode")] : []),
      ...(canUseTool ? [askHost(canUseTool)] : []),
    ];
  },
  methods: ({ hub, tools }) => ({
    async explainPermission(toolName, input, session = {}) {
      if (session.permissions) sessionPermissions(session.permissions, "permissions");
      return hub.rehearse(located(session, hub), async (run) => {
        const tool = await tools.find(toolName, run);
        if (!tool)
          return { behavior: "deny", reason: `${toolName} is not among the tools, or a rule denies all of it.` };
        const { behavior, reason } = await explainCall(tool, input, tools, run);
        if (behavior !== "ask" || modeOf(run) !== "dontAsk") return { behavior, reason };
        return { behavior: "deny", reason: `${reason} Nobody can be asked in dontAsk mode.` };
      });
    },
  }),
};
