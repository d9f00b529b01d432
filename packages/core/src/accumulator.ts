import { ModelError, messageOf } from "./errors.js";
import { copyJson, isRecord, type JsonObject, MAX_JSON_DEPTH } from "./json.js";
import type { ContentBlock } from "./messages.js";
import type { BlockDelta, ModelReply, StreamEvent } from "./model.js";
import type { WireUsage } from "./usage.js";

/** Far above what any model can write in one reply, so only a broken server reaches it. */
const MAX_REPLY_CHARS = 64 * 1024 * 1024;
const MAX_BLOCKS = 10_000;

export interface CompletedBlock {
  readonly block: ContentBlock;
  /** Why a call's input could not be read. The block then holds `{}`, and the call must not run. */
  readonly inputError?: string;
}

interface OpenBlock {
  readonly fields: Record<string, unknown>;
  text: string;
  json: string;
  readonly citations: unknown[];
}

/**
 * Assembles one reply from its stream events. Strict: tool input is parsed once it is whole and is
 * never repaired, and events that contradict each other are an error.
 */
export class ReplyAccumulator {
  /** Everything but the content, as reported so far. */
  header: Omit<ModelReply, "content"> = {};
  isStopped = false;
  readonly #open = new Map<number, OpenBlock>();
  readonly #onBlock: (completed: CompletedBlock) => void;
  #hasStarted = false;
  #chars = 0;
  #blocks = 0;

  constructor(onBlock: (completed: CompletedBlock) => void) {
    this.#onBlock = onBlock;
  }

  /** The text of blocks that were cut off. Half a call or half a thought is of no use. */
  get unfinishedText(): string {
    return [...this.#open.values()].map((open) => (open.fields.type === "text" ? open.text : "")).join("");
  }

  get hasUnfinishedBlock(): boolean {
    return this.#open.size > 0;
  }

  add(event: StreamEvent): void {
    switch (event.type) {
      case "content_block_delta":
        this.#applyDelta(this.#openBlock(event.index), event.delta);
        break;
      case "message_start":
        if (!isRecord(event.message as unknown)) throw broken("it started without a message");
        this.#start(event.message);
        break;
      case "content_block_start":
        if (this.#open.has(event.index)) throw broken(`block ${event.index} started twice`);
        this.#open.set(event.index, this.#newBlock(event.content_block));
        break;
      case "content_block_stop":
        if (event.incomplete) break;
        this.#onBlock(complete(this.#openBlock(event.index)));
        this.#open.delete(event.index);
        break;
      case "message_delta":
        checkUsage(event.usage);
        this.header = {
          ...overwrite(this.header, bounded({ ...event.delta, context_management: event.context_management })),
          usage: overwrite<WireUsage>(this.header.usage ?? {}, bounded(event.usage ?? {})),
        };
        break;
      case "message_stop":
        this.isStopped = true;
        break;
      case "ping":
      case "rate_limit":
        break;
    }
  }

  #start({ content = [], ...header }: Partial<ModelReply>): void {
    if (this.#hasStarted) throw broken("a second message started inside it");
    this.#hasStarted = true;
    checkUsage(header.usage);
    this.header = bounded(header);
    const blocks = typeof content === "string" ? [{ type: "text", text: content } as const] : content;
    if (!Array.isArray(blocks)) throw broken("its content is not a list");
    for (const block of blocks) this.#onBlock(complete(this.#newBlock(block)));
  }

  #newBlock(block: ContentBlock): OpenBlock {
    if (typeof block?.type !== "string") throw broken("a content block has no type");
    if (++this.#blocks > MAX_BLOCKS) throw pastLimit(`has more than ${MAX_BLOCKS} blocks`);
    const text = block.type === "text" ? block.text : block.type === "thinking" ? block.thinking : "";
    return { fields: { ...block }, text: this.#counted(text ?? ""), json: "", citations: [] };
  }

  #openBlock(index: number): OpenBlock {
    const open = this.#open.get(index);
    if (!open) throw broken(`an event arrived for block ${index}, which is not open`);
    return open;
  }

  #applyDelta(open: OpenBlock, delta: BlockDelta): void {
    const { fields } = open;
    switch (delta?.type) {
      case "text_delta":
        open.text += this.#counted(delta.text);
        break;
      case "thinking_delta":
        open.text += this.#counted(delta.thinking);
        break;
      case "input_json_delta":
        open.json += this.#counted(delta.partial_json);
        break;
      case "signature_delta":
        fields.signature =
          (typeof fields.signature === "string" ? fields.signature : "") + this.#counted(delta.signature);
        break;
      case "provider_data_delta":
        fields.provider_data = delta.data;
        break;
      case "citations_delta":
        this.#counted(JSON.stringify(bounded(delta.citation)));
        open.citations.push(delta.citation);
        break;
      case "compaction_delta":
        fields.content = delta.content;
        if (delta.encrypted_content) fields.encrypted_content = delta.encrypted_content;
        break;
    }
  }

  #counted(text: unknown): string {
    if (typeof text !== "string") throw broken("a block or a delta carried no text");
    this.#chars += text.length;
    if (this.#chars <= MAX_REPLY_CHARS) return text;
    throw pastLimit(`is over ${MAX_REPLY_CHARS} characters`);
  }
}

function complete({ fields, text, json, citations }: OpenBlock): CompletedBlock {
  if (citations.length > 0) fields.citations = [fields.citations ?? [], citations].flat();
  if (fields.type === "text" || fields.type === "thinking") fields[fields.type] = text;
  if (json === "" && fields.type !== "tool_use") return { block: bounded(fields) as ContentBlock };
  try {
    // A call without arguments streams an empty string.
    const input: unknown = json === "" ? (fields.input ?? {}) : JSON.parse(json);
    if (!isRecord(input)) throw new TypeError("it is not a JSON object");
    return { block: copyJson({ ...fields, input }) as ContentBlock };
  } catch (error) {
    const input: JsonObject = {};
    return { block: bounded({ ...fields, input }) as ContentBlock, inputError: messageOf(error).toWellFormed() };
  }
}

/** Later figures are cumulative and replace earlier ones; a null says nothing. */
function overwrite<T extends object>(earlier: T, later: { [K in keyof T]?: T[K] | null | undefined }): T {
  const merged = { ...earlier };
  for (const key in later) merged[key] = later[key] ?? merged[key];
  return merged;
}

/** A count that is no number, or below zero, would make every later sum, and so the spending cap, meaningless. */
function checkUsage(usage: unknown): void {
  if (usage === undefined || usage === null) return;
  const iterations = (usage as WireUsage).iterations ?? [];
  if (!hasSoundCounts(usage) || !Array.isArray(iterations) || !iterations.every(hasSoundCounts))
    throw broken("its usage is not a count of tokens");
}

function hasSoundCounts(usage: unknown): boolean {
  if (!isRecord(usage)) return false;
  for (const key in usage) {
    const count = usage[key] ?? 0;
    if (!(Number.isFinite(count) && Number(count) >= 0) && key.endsWith("put_tokens")) return false;
  }
  return true;
}

function bounded<T>(value: T): T {
  try {
    return copyJson(value);
  } catch {
    throw pastLimit(`is nested more than ${MAX_JSON_DEPTH} levels deep`);
  }
}

function pastLimit(detail: string): ModelError {
  return new ModelError({ kind: "invalid_response", message: `The reply ${detail}.` });
}

function broken(detail: string): ModelError {
  return new ModelError({ kind: "stream_broken", message: `The reply's stream is malformed: ${detail}.` });
}
