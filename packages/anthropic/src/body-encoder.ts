import type { Message } from "@halyard/core";
import { nativeMessage } from "./native-message.js";
import { plainParams, promptParams, type WireRequest } from "./wire-request.js";

/** One conversation's messages as JSON, each followed by a comma. Written bytes are never overwritten. */
interface EncodedHistory {
  readonly messages: Message[];
  /** Where each message ends, its comma included. */
  readonly ends: number[];
  bytes: Buffer;
}

/** The start of a body, up to its first message, and what it was made from. */
interface EncodedHead extends Pick<WireRequest, "system" | "tools" | "markedSection" | "markedTool" | "cacheControl"> {
  readonly bytes: Buffer;
}

/** What closes a message's last block, its content and itself, with the comma after. */
const MESSAGE_TAIL = "}]},";
const COMMA = 0x2c;
/** Room for several turns, so that a short conversation is seldom moved. */
const MIN_SPARE_BYTES = 12 * 1024;

/** Serialises the prompt and each message once, so that a turn's work follows what is new and not the history. */
export class BodyEncoder {
  readonly #histories = new WeakMap<Message, EncodedHistory>();
  /** By the sections, which each session has its own of, and by the tools, which sessions share. */
  readonly #heads = new WeakMap<object, EncodedHead>();

  /** The request's body, in a few pieces that share memory with earlier bodies. */
  encode(wire: WireRequest): Buffer[] {
    const { params, messages, breakpoints, cacheControl } = wire;
    // On a thread each message is sent once, so nothing is worth keeping.
    if (params.thread) return [Buffer.from(JSON.stringify(plainParams(wire)))];
    const { bytes, ends } = this.#history(messages);
    const pieces = [this.#head(wire)];
    let start = 0;
    for (const index of breakpoints) {
      const inLastBlock = (ends[index] as number) - MESSAGE_TAIL.length;
      pieces.push(bytes.subarray(start, inLastBlock), Buffer.from(`,"cache_control":${JSON.stringify(cacheControl)}`));
      start = inLastBlock;
    }
    const end = (ends[messages.length - 1] ?? 1) - 1;
    pieces.push(bytes.subarray(start, end), Buffer.from(`],${JSON.stringify(params).slice(1)}`));
    return pieces;
  }

  #head(wire: WireRequest): Buffer {
    const { system, tools, markedSection, markedTool, cacheControl } = wire;
    const own = this.#heads.get(system);
    if (own && fits(own, wire)) return own.bytes;
    const shared = this.#heads.get(tools);
    const bytes =
      shared && fits(shared, wire)
        ? shared.bytes
        : Buffer.from(JSON.stringify({ ...promptParams(wire), messages: [] }).slice(0, -"]}".length));
    const head = { system, tools, markedSection, markedTool, cacheControl, bytes };
    this.#heads.set(system, head).set(tools, head);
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

function fits(head: EncodedHead, { system, tools, markedSection, markedTool, cacheControl }: WireRequest): boolean {
  const hasSameMarks =
    head.markedSection === markedSection &&
    head.markedTool === markedTool &&
    head.cacheControl.ttl === cacheControl.ttl;
  if (!hasSameMarks || head.tools !== tools || head.system.length !== system.length) return false;
  return head.system === system || system.every(({ text }, at) => text === head.system[at]?.text);
}

function append(history: EncodedHistory, message: Message): void {
  const json = JSON.stringify({ role: message.role, content: nativeMessage(message).content });
  const start = history.ends.at(-1) ?? 0;
  const end = start + Buffer.byteLength(json) + 1;
  if (end > history.bytes.length) {
    const grown = Buffer.allocUnsafeSlow(Math.ceil(end * 1.5) + MIN_SPARE_BYTES);
    history.bytes.copy(grown, 0, 0, start);
    history.bytes = grown;
  }
  history.bytes.write(json, start);
  history.bytes[end - 1] = COMMA;
  history.messages.push(message);
  history.ends.push(end);
}
