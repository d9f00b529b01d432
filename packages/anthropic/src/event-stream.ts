import { StringDecoder } from "node:string_decoder";
import { isRecord, ModelError, messageOf, type StreamEvent } from "@halyard/core";
import { createParser } from "eventsource-parser";
import { apiFailure } from "./api-failure.js";

/** One event can hold a whole fetched document, but nothing near this. */
const MAX_EVENT_CHARS = 64 * 1024 * 1024;
/** The socket is paused while this much has been read and not taken. */
const HIGH_WATER_BYTES = 256 * 1024;
const LINGER_MS = 1000;
const SETTLED = Promise.resolve();

/** The part of a Node stream that a response body is read through. */
export interface ByteSource {
  on(event: "data", listener: (chunk: Uint8Array) => void): unknown;
  on(event: "end", listener: () => void): unknown;
  on(event: "error", listener: (error: Error) => void): unknown;
  pause(): unknown;
  resume(): unknown;
  destroy(): unknown;
}

export interface EventStreamOptions {
  /** Events that come before the body's. */
  readonly first?: StreamEvent[];
  /** Called if the connection fails, or ends before the reply does. */
  readonly onBroken?: (() => void) | undefined;
}

/** A response's server-sent events. Deltas that arrive faster than they are taken are merged into one. */
export class EventStream implements AsyncIterableIterator<StreamEvent> {
  readonly #source: ByteSource;
  readonly #events: StreamEvent[];
  readonly #onBroken: (() => void) | undefined;
  #untakenBytes = 0;
  /** Once set, nothing that the connection does is a failure. */
  #isWhole = false;
  #lingering: NodeJS.Timeout | undefined;
  #wakeReader: ((next: Promise<IteratorResult<StreamEvent>> | IteratorResult<StreamEvent>) => void) | undefined;
  #ending: { readonly error?: ModelError } | undefined;

  constructor(source: ByteSource, { first = [], onBroken }: EventStreamOptions = {}) {
    this.#source = source;
    this.#events = first;
    this.#onBroken = onBroken;
    const decoder = new StringDecoder();
    const parser = createParser({
      maxBufferSize: MAX_EVENT_CHARS,
      onEvent: ({ data }) => this.#add(data),
      onError: (error) => error.type === "max-buffer-size-exceeded" && this.#fail("invalid_response", error),
    });
    // One read of the socket can come as hundreds of small chunks, which are parsed together.
    let chunks: Uint8Array[] = [];
    const parseChunks = (): void => {
      if (chunks.length === 0) return;
      const bytes = chunks.length === 1 ? (chunks[0] as Uint8Array) : Buffer.concat(chunks);
      chunks = [];
      if (this.#ending) return;
      parser.feed(decoder.write(bytes));
      // A comment, or a part of a large event, shows that the server is still there.
      if (this.#events.length === 0 && !this.#ending) this.#events.push({ type: "ping" });
      this.#untakenBytes += bytes.length;
      if (this.#untakenBytes > HIGH_WATER_BYTES && this.#events.length > 0) source.pause();
      this.#wake();
    };
    const parseAndLinger = (): void => {
      parseChunks();
      if (!this.#isWhole || this.#ending) return;
      // The connection's end is awaited briefly, so that it can be reused.
      this.#lingering ??= setTimeout(() => this.#fail("connection_failed", "it stayed open"), LINGER_MS);
    };
    source.on("data", (chunk) => {
      if (chunks.push(chunk) === 1) void SETTLED.then(parseAndLinger);
    });
    source.on("end", () => {
      parseChunks();
      this.#close({});
    });
    source.on("error", (error) => {
      parseChunks();
      this.#fail("connection_failed", error);
    });
  }

  [Symbol.asyncIterator](): this {
    return this;
  }

  next(): Promise<IteratorResult<StreamEvent>> {
    const value = this.#events.shift();
    if (this.#events.length === 0) {
      if (this.#untakenBytes > HIGH_WATER_BYTES) this.#source.resume();
      this.#untakenBytes = 0;
    }
    if (value) return Promise.resolve({ done: false, value });
    if (this.#ending?.error) return Promise.reject(this.#ending.error);
    if (this.#ending) return Promise.resolve({ done: true, value: undefined });
    return new Promise((resolve) => {
      this.#wakeReader = resolve;
    });
  }

  async return(): Promise<IteratorResult<StreamEvent>> {
    if (!this.#ending) this.#source.destroy();
    this.#end({});
    return { done: true, value: undefined };
  }

  #add(data: string): void {
    if (this.#ending || data === "[DONE]") return;
    let event: unknown;
    try {
      event = JSON.parse(data);
    } catch (error) {
      return this.#fail("stream_broken", error);
    }
    if (!isRecord(event)) return this.#fail("stream_broken", "an event is not a JSON object");
    if (event.type === "error") {
      this.#end({ error: new ModelError(apiFailure({ body: event })) });
      return void this.#source.destroy();
    }
    enqueue(this.#events, event as StreamEvent);
    if (event.type === "message_stop") this.#isWhole = true;
  }

  #fail(kind: "connection_failed" | "stream_broken" | "invalid_response", cause: unknown): void {
    const message = `The reply's stream broke: ${messageOf(cause)}`;
    this.#close({ error: new ModelError({ kind, message }, { cause }) });
    this.#source.destroy();
  }

  #close(ending: { readonly error?: ModelError }): void {
    if (!this.#ending && !this.#isWhole) this.#onBroken?.();
    this.#end(ending);
  }

  #end(ending: { readonly error?: ModelError }): void {
    this.#ending ??= this.#isWhole ? {} : ending;
    clearTimeout(this.#lingering);
    this.#wake();
  }

  #wake(): void {
    const wakeReader = this.#wakeReader;
    if (!wakeReader || (this.#events.length === 0 && !this.#ending)) return;
    this.#wakeReader = undefined;
    const value = this.#events.shift();
    wakeReader(value ? { done: false, value } : this.next());
  }
}

function enqueue(events: StreamEvent[], event: StreamEvent): void {
  const last = events.at(-1);
  if (event.type === "content_block_delta" && last?.type === event.type && last.index === event.index) {
    // These events were parsed here a moment ago, and nobody else has seen them.
    const [into, delta] = [last.delta as Record<string, unknown>, event.delta as Record<string, unknown>];
    const field = into?.type === delta?.type && last.replayed === event.replayed && TEXT_FIELDS[String(delta?.type)];
    if (field && typeof into[field] === "string" && typeof delta[field] === "string") {
      into[field] += delta[field];
      return;
    }
  }
  events.push(event);
}

const TEXT_FIELDS: Readonly<Record<string, string>> = {
  text_delta: "text",
  thinking_delta: "thinking",
  input_json_delta: "partial_json",
};
