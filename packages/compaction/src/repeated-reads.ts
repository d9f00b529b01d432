import type { ContentBlock, ResultContent, ToolResultBlock, View } from "@halyard/core";

/** A shorter result costs little more than a reference to it. */
const MIN_REPEAT_CHARS = 500;
const REFERENCE = /^Unchanged: the same as the result of call ([\w-]+), /;

export function referenceTo(callId: string, handle: string): string {
  return `Unchanged: the same as the result of call ${callId}, which ReadResult also has under handle "${handle}".`;
}

/** The call whose result a block refers to, if it is such a reference. */
export function referredCall(block: ContentBlock): string | undefined {
  return block.type === "tool_result" && typeof block.content === "string"
    ? REFERENCE.exec(block.content)?.[1]
    : undefined;
}

export function isWorthReferring(content: ResultContent): boolean {
  return typeof content !== "string" || content.length >= MIN_REPEAT_CHARS;
}

/** The long results in one view, by the call that gave them. It reads each message once, until history is edited. */
export class ReadIndex {
  readonly #results = new Map<string, ToolResultBlock>();
  #editSeq = 0;
  #indexed = 0;

  /** The result in view that the same call gave, if it is the same. */
  original(view: View, name: string, input: unknown, content: ResultContent): ToolResultBlock | undefined {
    this.#catchUp(view);
    const earlier = this.#results.get(keyOf(name, input));
    if (!earlier) return undefined;
    const isSame =
      typeof content === "string"
        ? earlier.content === content
        : JSON.stringify(earlier.content) === JSON.stringify(content);
    return isSame ? earlier : undefined;
  }

  #catchUp(view: View): void {
    const { messages } = view;
    if (view.lastEditSeq !== this.#editSeq) {
      this.#editSeq = view.lastEditSeq;
      this.#results.clear();
      this.#indexed = firstUncleared(view);
    }
    for (; this.#indexed < messages.length; this.#indexed++) {
      const calls = messages[this.#indexed - 1]?.content ?? [];
      for (const block of messages[this.#indexed]?.content ?? []) {
        if (block.type !== "tool_result" || block.is_error || !isWorthReferring(block.content)) continue;
        const call = calls.find((candidate) => candidate.type === "tool_use" && candidate.id === block.tool_use_id);
        if (call?.type === "tool_use") this.#results.set(keyOf(call.name, call.input), block);
      }
    }
  }
}

function keyOf(name: string, input: unknown): string {
  return name + JSON.stringify(input);
}

/** Results that the server clears are in history, and not in the model's view. */
function firstUncleared({ messages, transcript: { serverClearing } }: View): number {
  if (!serverClearing) return 0;
  let index = messages.length;
  for (let calls = 0; index > 0 && calls < serverClearing.keepCalls; ) {
    calls += messages[--index]?.content.filter(({ type }) => type === "tool_use").length ?? 0;
  }
  return index;
}
