import type { ToolFinished } from "./entries.js";
import { type ContentBlock, isServerCall, isToolUse, type Message, type ToolResultBlock } from "./messages.js";
import { applyEdit, type ViewEdit } from "./view-edits.js";

/** The messages that the model sees, kept in an order that the API accepts whatever order things happen in. */
export class Transcript {
  messages: Message[] = [];
  #awaitsResults = false;
  readonly #openServerCalls = new Set<unknown>();
  #held: readonly ContentBlock[] = [];

  /** While a call is open only results may follow, so other content is held back. */
  addUserContent(content: readonly ContentBlock[]): void {
    this.#held = this.#held.concat(content);
    this.#releaseHeld();
  }

  addReply(message: Message, isFinal: boolean): void {
    if (message.content.length > 0) this.messages.push(message);
    for (const block of message.content) {
      if (isServerCall(block)) this.#openServerCalls.add(block.id);
      else if ("tool_use_id" in block) this.#openServerCalls.delete(block.tool_use_id);
    }
    this.#awaitsResults = message.content.some(isToolUse);
    if (isFinal && !this.#awaitsResults) this.#openServerCalls.clear();
    this.#releaseHeld();
  }

  addResults(results: readonly ToolFinished[]): void {
    this.messages.push({ role: "user", content: results.map(resultBlock) });
    this.#awaitsResults = false;
    this.#held = [...results.flatMap((result) => result.attachments ?? []), ...this.#held];
    this.#releaseHeld();
  }

  edit(edits: readonly ViewEdit[]): void {
    for (const edit of edits) this.messages = applyEdit(this.messages, edit);
  }

  #releaseHeld(): void {
    if (this.#held.length === 0 || this.#awaitsResults || this.#openServerCalls.size > 0) return;
    const earlier = this.messages.at(-1)?.role === "user" ? this.messages.pop()?.content : undefined;
    this.messages.push({ role: "user", content: earlier?.concat(this.#held) ?? this.#held });
    this.#held = [];
  }
}

function resultBlock({ toolUseId, content, isError }: ToolFinished): ToolResultBlock {
  const block = { type: "tool_result", tool_use_id: toolUseId, content } as const;
  return isError ? { ...block, is_error: true } : block;
}
