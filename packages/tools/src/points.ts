import type { Approval, ApprovalAnswer, Awaitable, Consult, InputBlock, JsonObject, RunScope } from "@halyard/core";
import { definePoint } from "@halyard/core";
import type { ToolResult } from "./result.js";
import type { AnyTool, Tool, ToolContext } from "./tool.js";
import type { Touches } from "./touches.js";

/** A call whose input has passed its schema. */
export interface ToolCall {
  readonly id: string;
  readonly tool: Tool;
  /** As JSON, after any rewriting. Do not change it. */
  readonly input: JsonObject;
  /** What the schema made of `input`: this is what the tool's members get. */
  readonly value: unknown;
  readonly isReadOnly: boolean;
  readonly context: ToolContext;
}

export interface Verdict {
  readonly behavior: "allow" | "ask" | "deny";
  readonly reason: string;
  /** What kind of thing decided: "tool", "rule", "mode", "hook", "user" and so on. */
  readonly source: string;
  /** For an ask: no hook or classifier may allow it in a person's place. */
  readonly needsPerson?: boolean | undefined;
  /** For an ask: pause the run, without consulting `answerAsk`. */
  readonly pauses?: boolean | undefined;
  readonly suggestedRules?: readonly string[] | undefined;
  /** No opinion: it only stands in for `byDefault`, as to give that a better reason or suggested rules. */
  readonly isDefault?: boolean | undefined;
}

/** Collect. Asked for every reply that has calls: return the same array for as long as nothing changes. */
export const tools = definePoint<(run: RunScope) => Awaitable<readonly AnyTool[]>>("tools");

/** Strictest. A tool that any handler withholds is neither offered nor run. */
export const withholdTool = definePoint<(tool: AnyTool, run: RunScope) => boolean>("withhold_tool");

export interface BeforeToolAnswer {
  /** Replaces the whole input, and is validated like the model's. */
  readonly input?: JsonObject | undefined;
  /** Counted with the answers of `authorize`. */
  readonly verdict?: Verdict | undefined;
  readonly attachments?: readonly InputBlock[] | undefined;
}

/** Chain. After validation and before authorization. A throw denies the call. */
export const beforeTool = definePoint<Consult<ToolCall, BeforeToolAnswer>>("before_tool");

export interface AuthorizeInput {
  readonly call: ToolCall;
  readonly touches: Touches;
  /** What stands if nobody has an opinion. */
  readonly byDefault: Verdict;
}

/** Strictest: deny, then ask, then allow. A throw denies. Asked again after any wait, so keep it free of effects. */
export const authorize = definePoint<Consult<AuthorizeInput, Verdict>>("authorize");

export interface AskInput {
  readonly call: ToolCall;
  readonly verdict: Verdict;
  readonly approval: Approval;
}

export type AskAnswer =
  | (ApprovalAnswer & { readonly source?: string | undefined })
  | { readonly behavior: "pause"; readonly expiresAt?: number | undefined };

/** First answer. Without one, the run pauses. A throw denies. */
export const answerAsk = definePoint<Consult<AskInput, AskAnswer>>("answer_ask");

/** Strictest. Behind `context.canRead`. */
export const hidePath = definePoint<(path: string, run: RunScope) => boolean>("hide_path");

/** Wrap. The tool's own `call`. */
export const aroundTool =
  definePoint<(call: ToolCall, next: (call: ToolCall) => Promise<unknown>, run: RunScope) => Promise<unknown>>(
    "around_tool",
  );

export interface AfterToolInput {
  readonly call: ToolCall;
  readonly result: ToolResult;
  readonly durationMs: number;
}

export interface AfterToolAnswer {
  readonly result?: ToolResult | undefined;
  readonly attachments?: readonly InputBlock[] | undefined;
}

/** Chain. For every call that ran, before its result is bounded and logged. A throw withholds the result. */
export const afterTool = definePoint<Consult<AfterToolInput, AfterToolAnswer>>("after_tool");
