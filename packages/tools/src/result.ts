import type { Approval, Json, ResultBlock, ResultContent } from "@halyard/core";
import { copyJson, isBlankText, isInputBlock, isRecord, textOf } from "@halyard/core";

export interface ToolResult {
  readonly content: ResultContent;
  readonly isError: boolean;
  /** For hosts and hooks, on `tool_finished`. The model never sees it. */
  readonly data?: Json | undefined;
  /** More for after-tool handlers, which is not worth logging. */
  readonly unloggedData?: Json | undefined;
}

const RESULT = Symbol.for("halyard.toolResult");
const SUSPENDED = Symbol.for("halyard.suspended");

/** For a `call` that has more to say than its content: that it failed, or data for the host. */
export function toolResult(result: Partial<Omit<ToolResult, "content">> & { readonly content: unknown }): ToolResult {
  const branded = { ...result, content: contentOf(result.content), isError: result.isError ?? false, [RESULT]: true };
  return branded;
}

export interface Suspension {
  readonly approvals: readonly Omit<Approval, "toolUseId">[];
}

/** For a resumable `call` whose own work waits for approvals. The run pauses, and calls it again on resume. */
export function suspend(approvals: Suspension["approvals"]): Suspension {
  const branded = { approvals, [SUSPENDED]: true };
  return branded;
}

export function isSuspension(value: unknown): value is Suspension {
  return isRecord(value) && SUSPENDED in value;
}

export function resultOf(returned: unknown): ToolResult {
  if (isRecord(returned) && RESULT in returned) return returned as unknown as ToolResult;
  return { content: contentOf(returned), isError: false };
}

function contentOf(value: unknown): ResultContent {
  if (typeof value === "string") return value;
  if (Array.isArray(value) && value.length > 0 && value.every(isResultBlock)) return value;
  if (isResultBlock(value) && value.type !== "text") return [value];
  return JSON.stringify(value, plainValue) ?? "";
}

/** Values that `JSON.stringify` would throw on, or silently empty. */
function plainValue(_key: string, value: unknown): unknown {
  if (typeof value === "bigint") return value.toString();
  if (value instanceof Map) return Object.fromEntries(value);
  if (value instanceof Set) return [...value];
  return value instanceof Error ? { name: value.name, message: value.message } : value;
}

function isResultBlock(value: unknown): value is ResultBlock {
  if (!isRecord(value)) return false;
  if (value.type === "tool_reference") return typeof value.tool_name === "string";
  // Rows of data can have a `type` and a `text` too, and the API refuses their other fields.
  const isPlain = value.type !== "text" || Object.keys(value).every((key) => key === "type" || key === "text");
  return isPlain && isInputBlock(value);
}

/** Content as the API accepts it: well-formed, never blank, and only text in an error. */
export function apiContent({ content, isError }: ToolResult): ResultContent {
  if (typeof content !== "string" && !isError) {
    const blocks = content.filter((block) => !isBlankText(block));
    if (blocks.length > 0) return copyJson(blocks);
  }
  const text = textOf(content, "\n");
  if (/\S/.test(text)) return text.toWellFormed();
  return isError ? "The tool failed and gave no message." : "(no output)";
}
