import type { Compacted, ToolFinished, UserMessage } from "./entries.js";
import { type ContentBlock, isServerCall, isToolUse, type Message, type ToolResultBlock } from "./messages.js";
import type { ServerClearing } from "./model.js";
import { estimateContentTokens } from "./token-estimate.js";
import { applyEdit, type ViewEdit } from "./view-edits.js";

/** Where and when a reply was logged, and how full the window was with it. */
export interface ReplyStamp {
  readonly seq: number;
  readonly at: number;
  readonly contextTokens: number;
}

/** The messages that the model sees, kept in an order that the API accepts whatever order things happen in. */
export class Transcript {
  messages: Message[] = [];
  /** The messages at which the last two compactions ended. Later ones seldom change what lies before them. */
  boundaries: readonly number[] = [];
  serverClearing: ServerClearing | undefined;
  /** What the user said first, to start the latest run, and last. */
  readonly requests: Partial<Record<"first" | "run" | "latest", readonly ContentBlock[]>> = {};

  #awaitsResults = false;
  readonly #openServerCalls = new Set<unknown>();
  #held: readonly ContentBlock[] = [];
  /** The size of a request that ends after the first `messages`. */
  #counted: { tokens: number; messages: number } | undefined;
  readonly #clearable = new WeakSet<ContentBlock>();
  readonly #stamps = new WeakMap<Message, ReplyStamp>();
  /** What a collapsed message stands for, which may be collapsed messages in turn. */
  readonly #originals = new WeakMap<Message, readonly Message[]>();

  addUserMessage({ message: { content }, origin, inputId }: UserMessage): void {
    if (origin === "user") {
      this.requests.first ??= content;
      if (inputId === undefined) this.requests.run = content;
      this.requests.latest = content;
    }
    // While a call is open only results may follow, so other content is held back.
    this.#held = this.#held.concat(content);
    this.#releaseHeld();
  }

  addReply(message: Message, isFinal: boolean, stamp: ReplyStamp): void {
    if (message.content.length > 0) this.messages.push(message);
    this.#stamps.set(message, stamp);
    if (stamp.contextTokens > 0) this.#counted = { tokens: stamp.contextTokens, messages: this.messages.length };
    for (const block of message.content) {
      if (isServerCall(block)) this.#openServerCalls.add(block.id);
      else if ("tool_use_id" in block) this.#openServerCalls.delete(block.tool_use_id);
    }
    const clearing = this.serverClearing;
    // The server counts from the end, so the count grows to keep the same results cleared and the cache whole.
    if (clearing) {
      this.serverClearing = { ...clearing, keepCalls: clearing.keepCalls + message.content.filter(isToolUse).length };
    }
    this.#awaitsResults = message.content.some(isToolUse);
    if (isFinal && !this.#awaitsResults) this.#openServerCalls.clear();
    this.#releaseHeld();
  }

  addResults(results: readonly ToolFinished[]): void {
    const content = results.map((result) => {
      const block = resultBlock(result);
      if (result.isClearable) this.#clearable.add(block);
      return block;
    });
    this.messages.push({ role: "user", content });
    this.#awaitsResults = false;
    if (results.some((result) => result.attachments)) {
      this.#held = [...results.flatMap((result) => result.attachments ?? []), ...this.#held];
    }
    this.#releaseHeld();
  }

  edit(
    edits: readonly ViewEdit[],
    { tokensAfter, tailMessages }: Pick<Compacted, "tokensAfter" | "tailMessages">,
  ): void {
    const before = this.messages;
    for (const edit of edits) this.#apply(edit);
    const { messages } = this;
    this.#counted = tokensAfter === undefined ? undefined : { tokens: tokensAfter, messages: messages.length };
    const intact = this.boundaries.filter((index) => messages[index]?.content[0] === before[index]?.content[0]);
    const boundary = messages.length - (tailMessages ?? Infinity) - 1;
    this.boundaries = boundary < 0 ? intact : [...intact.filter((index) => index < boundary).slice(-1), boundary];
  }

  /** The last reported size, plus an estimate of what is new. Each message is estimated at most once. */
  tokens(promptTokens: () => number): number {
    this.#counted ??= { tokens: promptTokens() - (this.serverClearing?.clearedTokens ?? 0), messages: 0 };
    const counted = this.#counted;
    for (; counted.messages < this.messages.length; counted.messages++) {
      counted.tokens += estimateContentTokens((this.messages[counted.messages] as Message).content);
    }
    return counted.tokens;
  }

  /** Whether this is a result, as its tool gave it, that the model can get again. */
  isClearable(block: ContentBlock): boolean {
    return this.#clearable.has(block);
  }

  stampOf(reply: Message): ReplyStamp | undefined {
    return this.#stamps.get(reply);
  }

  #apply(edit: ViewEdit): void {
    if (edit.type === "server_clearing") this.serverClearing = edit.clearing ?? undefined;
    if (edit.type === "expand") {
      this.messages = this.#expanded();
      this.serverClearing = undefined;
    }
    this.messages = applyEdit(this.messages, edit, (made, sources) => {
      const source = sources[0] as Message;
      const stamp = this.#stamps.get(source);
      if (stamp) this.#stamps.set(made, stamp);
      const originals = edit.isReversible ? sources : this.#originals.get(source);
      if (originals) this.#originals.set(made, originals);
    });
  }

  #expanded(): Message[] {
    const expanded: Message[] = [];
    const remaining = this.messages.toReversed();
    for (let message = remaining.pop(); message; message = remaining.pop()) {
      const originals = this.#originals.get(message);
      if (!originals) expanded.push(message);
      for (const original of originals?.toReversed() ?? []) remaining.push(original);
    }
    return expanded;
  }

  #releaseHeld(): void {
    if (this.#held.length === 0 || this.#awaitsResults || this.#openServerCalls.size > 0) return;
    const held = this.#held;
    this.#held = [];
    const earlier = this.messages.at(-1);
    if (earlier?.role !== "user") return void this.messages.push({ role: "user", content: held });

    const joined: Message = { role: "user", content: earlier.content.concat(held) };
    this.messages[this.messages.length - 1] = joined;
    if (this.#counted?.messages === this.messages.length) this.#counted.tokens += estimateContentTokens(held);
    if (this.#originals.has(earlier)) this.#originals.set(joined, [earlier, { role: "user", content: held }]);
  }
}

function resultBlock({ toolUseId, content, isError }: ToolFinished): ToolResultBlock {
  const block = { type: "tool_result", tool_use_id: toolUseId, content } as const;
  return isError ? { ...block, is_error: true } : block;
}
