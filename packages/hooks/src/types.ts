import type { Awaitable, Env, Json, JsonObject, PermissionMode, RunScope, Spawn } from "@halyard/core";
import type { ToolCall } from "@halyard/tools";
import type { EventFields, HookEvent } from "./events.js";

interface CommonFields<Event> {
  hook_event_name: Event;
  session_id: string;
  transcript_path: string;
  cwd: string;
  permission_mode: PermissionMode;
  prompt_id?: string;
  /** Set inside a subagent. */
  agent_id?: string;
  agent_type?: string;
}

export type HookInput<Event extends HookEvent = HookEvent> = {
  [Name in Event]: CommonFields<Name> & EventFields[Name];
}[Event];

export type PermissionRequestDecision =
  | { behavior: "allow"; updatedInput?: JsonObject; updatedPermissions?: readonly JsonObject[] }
  | { behavior: "deny"; message?: string; interrupt?: boolean };

interface SpecificFields {
  PreToolUse: {
    permissionDecision?: "allow" | "deny" | "ask" | "defer";
    permissionDecisionReason?: string;
    updatedInput?: JsonObject;
  };
  PermissionRequest: { decision?: PermissionRequestDecision };
  PermissionDenied: { retry?: boolean };
  PostToolUse: { updatedToolOutput?: Json; updatedMCPToolOutput?: Json };
  PostToolUseFailure: { updatedToolOutput?: Json };
  UserPromptSubmit: { updatedPrompt?: string };
  SessionStart: { initialUserMessage?: string; watchPaths?: readonly string[] };
  CwdChanged: { watchPaths?: readonly string[] };
  FileChanged: { watchPaths?: readonly string[] };
  Elicitation: { action?: "accept" | "decline" | "cancel"; content?: JsonObject };
  ElicitationResult: { action?: "accept" | "decline" | "cancel"; content?: JsonObject };
}

export type SpecificOutput<Event extends HookEvent> = {
  hookEventName?: Event;
  additionalContext?: string;
} & (Event extends keyof SpecificFields ? SpecificFields[Event] : unknown);

export interface HookOutput<Event extends HookEvent = HookEvent> {
  /** `false` ends the run. */
  continue?: boolean;
  stopReason?: string;
  /** For people: it becomes a `warning` event. */
  systemMessage?: string;
  suppressOutput?: boolean;
  decision?: "approve" | "block";
  reason?: string;
  hookSpecificOutput?: SpecificOutput<Event>;
}

/** Returning nothing is no opinion. */
export type HookCallback<Event extends HookEvent = HookEvent> = (
  input: HookInput<Event>,
  options: {
    readonly signal: AbortSignal;
    /** The session's `context`. */
    readonly context: unknown;
  },
  // biome-ignore lint/suspicious/noConfusingVoidType: a callback without a return statement must fit
) => Awaitable<HookOutput<Event> | undefined | void>;

interface CommonOptions {
  /** Seconds. */
  readonly timeout?: number | undefined;
  /** Runs in the background, and decides nothing. */
  readonly async?: boolean | undefined;
  /** Like `async`, and a block keeps the run going with its reason. */
  readonly asyncRewake?: boolean | undefined;
  /** What a timeout, a crash or a broken answer does. Default: "block" for guards, else "warn". */
  readonly onFailure?: "block" | "warn" | undefined;
  /** A permission rule that the call must match, such as `Bash(git push *)`. */
  readonly if?: string | undefined;
  readonly once?: boolean | undefined;
  readonly statusMessage?: string | undefined;
}

export interface CommandHook extends CommonOptions {
  readonly type: "command";
  readonly command: string;
  /** With these, `command` is a program and no shell is involved. */
  readonly args?: readonly string[] | undefined;
  readonly shell?: "bash" | "powershell" | undefined;
}

export interface HttpHook extends CommonOptions {
  readonly type: "http";
  readonly url: string;
  readonly headers?: Readonly<Record<string, string>> | undefined;
  /** The variables that `headers` may name. */
  readonly allowedEnvVars?: readonly string[] | undefined;
}

export interface ModelHook extends CommonOptions {
  readonly type: "prompt" | "agent";
  /** `$ARGUMENTS` stands for the input. */
  readonly prompt: string;
  readonly model?: string | undefined;
}

export interface McpToolHook extends CommonOptions {
  readonly type: "mcp_tool";
  readonly server: string;
  readonly tool: string;
  readonly input?: JsonObject | undefined;
}

interface CallbackHook<Event extends HookEvent = HookEvent> extends CommonOptions {
  readonly type: "callback";
  readonly callback: HookCallback<Event>;
}

export type HookHandler<Event extends HookEvent = HookEvent> =
  CallbackHook<Event> | CommandHook | HttpHook | ModelHook | McpToolHook;

export interface HookGroup<Event extends HookEvent = HookEvent> {
  readonly matcher?: string | undefined;
  /** Seconds, for the handlers that set none. */
  readonly timeout?: number | undefined;
  readonly hooks: readonly (HookCallback<Event> | HookHandler<Event>)[];
}

export type Hooks = { readonly [Event in HookEvent]?: readonly HookGroup<Event>[] | undefined };

export interface HookSettings {
  /** How often Stop hooks may send the model back to work in one run. Default: 8. */
  readonly maxStopHookBlocks?: number | undefined;
  /** What Setup hooks are told, and matched on. Default: "init". */
  readonly setupTrigger?: "init" | "maintenance" | undefined;
}

/** What hooks need of other features. */
export interface HookServices {
  readonly spawn: Spawn;
  /** The whole environment that a child gets when `env` is laid over the host's. */
  readonly childEnv: (env: Env) => Awaitable<Env>;
  readonly permissionMode: (run: RunScope) => PermissionMode;
  readonly matchesRule: (rule: string, call: ToolCall) => Awaitable<boolean>;
  /** What is wrong with an allow rule, if anything. */
  readonly allowRuleProblem: (rule: string) => string | undefined;
  readonly callMcpTool: (
    run: RunScope,
    call: { readonly server: string; readonly tool: string; readonly input: JsonObject; readonly signal: AbortSignal },
  ) => Promise<{ readonly text: string; readonly isError: boolean }>;
}
