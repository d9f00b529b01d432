import {
  AgentError,
  type Awaitable,
  type Env,
  type Json,
  type RunScope,
  type ServerToolDefinition,
} from "@halyard/core";
import type { RewindableFiles } from "./checkpoints.js";
import { schemaProblem } from "./schema.js";
import type { Infer, Schema } from "./schema-types.js";
import type { Touches } from "./touches.js";

/** The session that a tool is serving. A tool keeps none of this: one tool serves every session. */
export interface SessionContext<Context = unknown> {
  /** The JSON that the host gave the session. */
  readonly context: Context;
  readonly sessionId: string;
  readonly tenant: string;
  readonly cwd: string;
  /** What the host set, to be laid over the process's own. */
  readonly env: Env;
  /** The harness itself, for tools that are part of it. */
  readonly run: RunScope;
}

export interface ToolContext<Context = unknown> extends SessionContext<Context> {
  readonly signal: AbortSignal;
  readonly toolUseId: string;
  /** The same every time this call is attempted, in any process. Pass it to services that accept one. */
  readonly idempotencyKey: string;
  /** Emits `tool_progress`. */
  readonly progress: (progress: Json) => void;
  /** The session's logged values. Changes are logged with this call's result; `null` removes a key. */
  readonly state: { get(key: string): Json | undefined; set(key: string, value: Json): void };
  /** Whether the rules let this absolute path be shown. For tools that come across files, as a search does. */
  readonly canRead: (path: string) => boolean;
}

export interface ToolPermission {
  readonly behavior: "allow" | "ask" | "deny";
  readonly message?: string | undefined;
}

type ByInput<Input, Context> = boolean | ((input: Input, context: ToolContext<Context>) => boolean);

/** Only the first four members are required. */
export interface Tool<Input = unknown, Context = unknown> {
  /** Letters, digits, `_` and `-`. */
  readonly name: string;
  /** A function is rendered once per session, since what was sent cannot change. */
  readonly description: string | ((session: SessionContext<Context>) => Awaitable<string>);
  readonly inputSchema: Schema;
  /** Returns text, a JSON value, content blocks or a `toolResult`. A throw becomes an error result. */
  readonly call: (input: Input, context: ToolContext<Context>) => unknown;

  /** Whether the call changes nothing. It may then be repeated after a crash. Default: false. */
  readonly isReadOnly?: ByInput<Input, Context>;
  /** Whether it may run beside other such calls. Default: `isReadOnly`. */
  readonly isConcurrencySafe?: ByInput<Input, Context>;
  /** Makes the call ask, unless `checkPermissions` or a rule says otherwise. */
  readonly isDestructive?: ByInput<Input, Context>;
  /** A tool that is not enabled is neither offered nor run. */
  readonly isEnabled?: boolean | ((session: SessionContext<Context>) => boolean);
  /** Whether a message from the user cancels the call or waits for it. Default: "block". */
  readonly interruptBehavior?: "cancel" | "block";
  /** Checks that a schema cannot express. Return what is wrong, or nothing. It runs before authorization. */
  readonly validateInput?: (input: Input, context: ToolContext<Context>) => Awaitable<string | undefined>;
  /** "deny" is final. "allow" and "ask" stand unless a rule, a hook or the mode says otherwise. */
  readonly checkPermissions?: (input: Input, context: ToolContext<Context>) => Awaitable<ToolPermission | undefined>;
  /** Asks a person, even when a hook, a rule or the mode approves. */
  readonly requiresUserApproval?: ByInput<Input, Context>;
  readonly touches?: (input: Input, context: ToolContext<Context>) => Awaitable<Touches>;
  /** The call in a line, for progress displays and approval requests. */
  readonly renderToolUseMessage?: (input: Input) => string;
  /** A longer result is stored and sent as a preview. Default: 50,000. `Infinity` never does that. */
  readonly maxResultSizeChars?: number;
  /** Whether compaction may drop old results, since the model can get them again. Default: `isReadOnly`. */
  readonly isClearable?: ByInput<Input, Context>;
  /** Whether an error result cancels the other calls of its reply. */
  readonly cancelsSiblings?: boolean;
  readonly timeoutMs?: number;
  /** Whether a started call may be made again, with the same `idempotencyKey`, to pick up where it was. */
  readonly isResumable?: boolean;
  /** Other names that deny rules, ask rules and hook matchers know it by, such as its name before it was shortened. */
  readonly aliases?: readonly string[];
  /** For a tool that calls `saveCheckpoint`: how `session.rewindFiles` reaches its files. */
  readonly rewindableFiles?: RewindableFiles;
  /** Keeps the definition out of the prompt until the model searches for it. */
  readonly shouldDefer?: boolean;
  /** Never deferred, however many tools there are. */
  readonly alwaysLoad?: boolean;
  /** More words to find a deferred tool by. */
  readonly searchHint?: string;
}

/** A tool of any input and context, or one that the API runs itself. */
export type AnyTool = Tool<never, never> | ServerToolDefinition;

/** Checks a tool at once, and infers its input type from its schema. */
export function defineTool<const S extends Schema, Context = unknown>(
  tool: Omit<Tool<Infer<S>, Context>, "inputSchema"> & { readonly inputSchema: S },
): Tool<Infer<S>, Context> {
  checkTool(tool);
  return tool;
}

export function isServerTool(tool: AnyTool): tool is ServerToolDefinition {
  return "type" in tool && typeof tool.type === "string" && !("call" in tool);
}

/** Throws `invalid_tool`, naming the member and the fix. */
export function checkTool(tool: AnyTool): void {
  const problem = typeof tool === "object" && tool !== null ? toolProblem(tool) : "it must be made with defineTool";
  if (problem) throw new AgentError("invalid_tool", `Tool ${JSON.stringify(tool?.name ?? "")}: ${problem}.`);
}

function toolProblem(tool: AnyTool): string | undefined {
  if (typeof tool.name !== "string" || !/^[\w-]{1,128}$/.test(tool.name)) {
    return "`name` must be 1 to 128 letters, digits, _ or -";
  }
  if (isServerTool(tool)) return undefined;
  if (typeof tool.description !== "string" && typeof tool.description !== "function") {
    return "`description` must be text, or a function that returns it";
  }
  if (typeof tool.call !== "function") return "`call` must be the function that does the work";
  for (const member of ["timeoutMs", "maxResultSizeChars"] as const) {
    const value = tool[member];
    if (value !== undefined && !(typeof value === "number" && value > 0)) return `\`${member}\` must be above zero`;
  }
  const problem = schemaProblem(tool.inputSchema);
  return problem && `\`inputSchema\` ${problem}`;
}
