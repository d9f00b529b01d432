import type { CompletedBlock } from "./accumulator.js";
import type { Failure } from "./failure.js";
import type { ContentBlock, ToolUseBlock } from "./messages.js";
import { isBlankText, isServerCall, isThinking, isToolUse, textBlock } from "./messages.js";
import type { ModelReply, StopReason } from "./model.js";

/** A whole reply, made fit to send back. */
export interface Reply {
  readonly content: readonly ContentBlock[];
  readonly stopReason: StopReason;
  readonly contextTokens: number;
  readonly response: Omit<ModelReply, "content" | "usage" | "stop_reason">;
  readonly inputErrors?: Readonly<Record<string, string>> | undefined;
}

/** Collects a reply's blocks, and gives each call an id that is valid and new to the session. */
export class ReplyContent {
  readonly #inputErrors = new Map<string, string>();
  readonly #blocks: ContentBlock[] = [];
  readonly #ids = new Set<string>();
  readonly #isIdUsed: (id: string) => boolean;
  readonly #suffix: number;

  constructor(isIdUsed: (id: string) => boolean, attempt: number) {
    this.#isIdUsed = isIdUsed;
    this.#suffix = attempt;
  }

  /** Returns the block if it is a call that can be acted on. */
  add({ block, inputError }: CompletedBlock): ToolUseBlock | undefined {
    if (!isToolUse(block)) {
      if (!isBlankText(block)) this.#blocks.push(block);
      return undefined;
    }
    const id = this.#freshId(block.id);
    const call = id === block.id ? block : { ...block, id };
    this.#blocks.push(call);
    if (inputError === undefined) return call;
    this.#inputErrors.set(id, inputError);
    return undefined;
  }

  get inputErrors(): Record<string, string> | undefined {
    return this.#inputErrors.size > 0 ? Object.fromEntries(this.#inputErrors) : undefined;
  }

  get hasCalls(): boolean {
    return this.#ids.size > 0;
  }

  whole(): ContentBlock[] {
    // What another model did before the server fell back from it is void, but for its text.
    const fallbackAt = this.#blocks.findLastIndex((block) => block.type === "fallback");
    if (fallbackAt < 0) return this.#blocks;
    const isVoid = (block: ContentBlock): boolean => isThinking(block) || isToolUse(block) || this.#isUnpaired(block);
    return this.#blocks.filter((block, index) => index > fallbackAt || !isVoid(block));
  }

  /** What can be kept of a reply that was cut off, with the text of the block that it was cut in. */
  salvaged(hasUnfinishedBlock: boolean, unfinishedText: string): ContentBlock[] {
    const blocks = this.whole().filter((block) => !this.#isUnpaired(block));
    // Some servers close the block that they cut, and a call cut at the right place still parses.
    if (!hasUnfinishedBlock && blocks.at(-1)?.type === "tool_use") blocks.pop();
    if (/\S/.test(unfinishedText)) blocks.push(textBlock(unfinishedText));
    while (blocks.length > 0 && isThinking(blocks.at(-1) as ContentBlock)) blocks.pop();
    return blocks;
  }

  #isUnpaired(call: ContentBlock): boolean {
    return isServerCall(call) && !this.#blocks.some((block) => "tool_use_id" in block && block.tool_use_id === call.id);
  }

  #freshId(given: unknown): string {
    const base = (typeof given === "string" && given.replace(/[^\w-]/g, "_")) || "call";
    let id = base;
    for (let n = this.#ids.size; this.#ids.has(id) || this.#isIdUsed(id); n++) id = `${base}_${this.#suffix}_${n}`;
    this.#ids.add(id);
    return id;
  }
}

/** The failure that a stop reason stands for, if it stands for one. */
export function failureOf({ stopReason, response }: Reply): Failure | undefined {
  switch (stopReason) {
    case "max_tokens":
      return { kind: "output_truncated", message: "The reply was cut off at its output token limit." };
    case "model_context_window_exceeded":
      return { kind: "context_window_exceeded", message: "The reply was cut off because the context window is full." };
    case "schema_enforcement_failed":
      return { kind: "schema_enforcement_failed", message: "The reply could not be held to its schema." };
    case "refusal": {
      const { category, explanation } = response.stop_details ?? {};
      const message = `The model declined the request${explanation ? `: ${explanation}` : "."}`;
      return { kind: "refusal", message, ...(category && { code: category }) };
    }
    case "end_turn":
    case "stop_sequence":
    case "tool_use":
    case "pause_turn":
    case "server_timeout":
    case "compaction":
      return undefined;
  }
}

export function isCutOff(stopReason: StopReason): boolean {
  return (
    stopReason === "max_tokens" || stopReason === "model_context_window_exceeded" || stopReason === "server_timeout"
  );
}
