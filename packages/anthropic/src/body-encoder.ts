import type { Message, ToolDefinition } from "@halyard/core";
import { nativeMessage } from "./native-message.js";
import { markedTools, plainParams, type WireRequest } from "./wire-request.js";

/** One conversation's messages as JSON, each followed by a comma. Written bytes are never overwritten. */
interface EncodedHistory {
  readonly messages: Message[];
  /** Where each message ends, its comma included. */
  readonly ends: number[];
  bytes: Buffer;
}

/** What closes a message's last block, its content and itself, with the comma after. */
const MESSAGE_TAIL = "}]},";
const BODY_TAIL = Buffer.from("]}");

/** Serialises each message once, so that a turn's work follows what is new and not the history. */
export class BodyEncoder {
  readonly #histories = new WeakMap<Message, EncodedHistory>();
  readonly #toolLists = new WeakMap<readonly ToolDefinition[], { readonly mark: string; readonly bytes: Buffer }>();

  /** The request's body, in a few pieces that share memory with earlier bodies. */
  encode(wire: WireRequest): Buffer[] {
    const { params, messages, breakpoints, cacheControl } = wire;
    // On a thread each message is sent once, so nothing is worth keeping.
    if (params.thread) return [Buffer.from(JSON.stringify(plainParams(wire)))];
    const { bytes, ends } = this.#history(messages);
    const pieces = [Buffer.from(JSON.stringify(params).slice(0, -1)), this.#tools(wire)];
    let start = 0;
    for (const index of breakpoints) {
      const inLastBlock = (ends[index] as number) - MESSAGE_TAIL.length;
      pieces.push(bytes.subarray(start, inLastBlock), Buffer.from(`,"cache_control":${JSON.stringify(cacheControl)}`));
      start = inLastBlock;
    }
    pieces.push(bytes.subarray(start, (ends[messages.length - 1] ?? 1) - 1), BODY_TAIL);
    return pieces;
  }

  #tools(wire: WireRequest): Buffer {
    const { tools, markedTool, cacheControl } = wire;
    const mark = `${markedTool} ${cacheControl.ttl}`;
    const known = this.#toolLists.get(tools);
    if (known?.mark === mark) return known.bytes;
    const bytes = Buffer.from(
      `${tools.length > 0 ? `,"tools":${JSON.stringify(markedTools(wire))}` : ""},"messages":[`,
    );
    this.#toolLists.set(tools, { mark, bytes });
    return bytes;
  }

  #history(messages: readonly Message[]): EncodedHistory {
    const history = this.#reusable(messages);
    for (const message of messages.slice(history.messages.length)) {
      append(history, message);
      this.#histories.set(message, history);
    }
    return history;
  }

  /** The longest encoded start of `messages`. Where a conversation has branched, the branch gets its own. */
  #reusable(messages: readonly Message[]): EncodedHistory {
    const newest = messages.findLast((message) => this.#histories.has(message));
    const known = newest && this.#histories.get(newest);
    if (!known) return { messages: [], ends: [], bytes: Buffer.alloc(0) };
    const most = Math.min(messages.length, known.messages.length);
    let shared = 0;
    while (shared < most && messages[shared] === known.messages[shared]) shared++;
    if (shared === most) return known;
    const ends = known.ends.slice(0, shared);
    // With no room left in it, the first append moves the branch to memory of its own.
    return { messages: messages.slice(0, shared), ends, bytes: known.bytes.subarray(0, ends.at(-1) ?? 0) };
  }
}

function append(history: EncodedHistory, message: Message): void {
  const json = `${JSON.stringify({ role: message.role, content: nativeMessage(message).content })},`;
  const start = history.ends.at(-1) ?? 0;
  const end = start + Buffer.byteLength(json);
  if (end > history.bytes.length) {
    const grown = Buffer.allocUnsafeSlow(Math.ceil(end * 1.5));
    history.bytes.copy(grown, 0, 0, start);
    history.bytes = grown;
  }
  history.bytes.write(json, start);
  history.messages.push(message);
  history.ends.push(end);
}
