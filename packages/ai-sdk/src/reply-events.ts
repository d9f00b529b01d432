import type { BlockDelta, ContentBlock, ProviderMetadata, StreamEvent } from "@halyard/core";
import { mergeMetadata } from "./dialect.js";
import { finishEvents } from "./finish.js";
import type { Generated, StreamPart } from "./specification.js";

interface OpenBlock {
  readonly index: number;
  metadata?: ProviderMetadata | undefined;
}

interface Prose extends OpenBlock {
  readonly key: string;
  readonly isReasoning: boolean;
}

/** Turns the parts of one reply into stream events. */
export class ReplyEvents {
  readonly #provider: string;
  readonly #calls = new Map<string, OpenBlock>();
  #prose: Prose | undefined;
  #blocks = 0;

  constructor(provider: string) {
    this.#provider = provider;
  }

  *of(part: StreamPart): Iterable<StreamEvent> {
    switch (part.type) {
      case "text-start":
      case "reasoning-start":
      case "text-delta":
      case "reasoning-delta":
        return yield* this.#write(part);
      case "text-end":
      case "reasoning-end":
        if (this.#prose?.key !== keyOf(part)) return;
        note(this.#prose, part.providerMetadata);
        return yield* this.#closeProse();
      case "tool-input-start":
        if (!part.providerExecuted) note(yield* this.#openCall(part.id, part.toolName), part.providerMetadata);
        return;
      case "tool-input-delta": {
        // Only the finished call has the input that counts. This shows that the reply has not stalled.
        const call = this.#calls.get(part.id);
        if (call) yield delta(call, { type: "input_json_delta", partial_json: "" });
        return;
      }
      case "tool-call": {
        if (part.providerExecuted) return;
        const call = this.#calls.get(part.toolCallId) ?? (yield* this.#openCall(part.toolCallId, part.toolName));
        this.#calls.delete(part.toolCallId);
        note(call, part.providerMetadata);
        yield delta(call, { type: "input_json_delta", partial_json: part.input.trim() });
        return yield* this.#close(call, false);
      }
      case "response-metadata":
        return yield {
          type: "message_delta",
          delta: { ...(part.id && { id: part.id }), ...(part.modelId && { model: part.modelId }) },
        };
      case "finish":
        yield* this.#closeProse();
        return yield* finishEvents(part);
      case "error":
        throw part.error;
      default:
        return yield { type: "ping" };
    }
  }

  *#write(part: {
    type: string;
    id: string;
    delta?: string;
    providerMetadata?: ProviderMetadata | undefined;
  }): Iterable<StreamEvent> {
    const key = keyOf(part);
    const isReasoning = part.type.startsWith("reasoning");
    if (this.#prose?.key !== key) {
      const data = part.providerMetadata?.anthropic?.redactedData;
      const thought: ContentBlock =
        typeof data === "string"
          ? { type: "redacted_thinking", data }
          : { type: "thinking", thinking: "", signature: "" };
      const index = yield* this.#open(isReasoning ? thought : { type: "text", text: "" });
      this.#prose = { index, key, isReasoning };
    }
    note(this.#prose, part.providerMetadata);
    const { delta: text } = part;
    if (text)
      yield delta(this.#prose, isReasoning ? { type: "thinking_delta", thinking: text } : { type: "text_delta", text });
  }

  *#openCall(id: string, name: string): Generator<StreamEvent, OpenBlock> {
    const call = { index: yield* this.#open({ type: "tool_use", id, name, input: {} }) };
    this.#calls.set(id, call);
    return call;
  }

  /** Some providers end their text only with the reply, which would put it after the calls that it led up to. */
  *#open(block: ContentBlock): Generator<StreamEvent, number> {
    yield* this.#closeProse();
    yield { type: "content_block_start", index: this.#blocks, content_block: block };
    return this.#blocks++;
  }

  *#closeProse(): Iterable<StreamEvent> {
    if (this.#prose) yield* this.#close(this.#prose, this.#prose.isReasoning);
    this.#prose = undefined;
  }

  *#close(block: OpenBlock, isReasoning: boolean): Iterable<StreamEvent> {
    const { metadata } = block;
    const { signature, redactedData } = metadata?.anthropic ?? {};
    // Claude's thinking is kept in its own form, so that the built-in client can send it too.
    if (typeof signature === "string") yield delta(block, { type: "signature_delta", signature });
    else if (redactedData === undefined && (metadata || isReasoning)) {
      yield delta(block, {
        type: "provider_data_delta",
        data: { provider: this.#provider, ...(metadata && { metadata }) },
      });
    }
    yield { type: "content_block_stop", index: block.index };
  }
}

/** A reply that was not streamed, as if it had been. */
export function* partsOf({ content, response, finishReason, usage }: Generated): Iterable<StreamPart> {
  yield { type: "response-metadata", id: response?.id, modelId: response?.modelId };
  for (const [index, part] of content.entries()) {
    if (part.type === "tool-call") yield part;
    else if (part.type === "text" || part.type === "reasoning") {
      yield {
        type: `${part.type}-delta`,
        id: String(index),
        delta: part.text,
        providerMetadata: part.providerMetadata,
      };
    }
  }
  yield { type: "finish", finishReason, usage };
}

/** Text and reasoning may share an id. */
function keyOf({ type, id }: { readonly type: string; readonly id: string }): string {
  return `${type[0]}${id}`;
}

function note(block: OpenBlock, metadata: ProviderMetadata | undefined): void {
  if (metadata) block.metadata = mergeMetadata(block.metadata, metadata);
}

function delta({ index }: OpenBlock, change: BlockDelta): StreamEvent {
  return { type: "content_block_delta", index, delta: change };
}
