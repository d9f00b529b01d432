import { createHash } from "node:crypto";
import { isRecord } from "@halyard/core";
import { InvalidRequest } from "./wire.js";

export interface BlockFacts {
  /** The same whatever the order of keys or the breakpoints. */
  readonly digest: string;
  readonly tokens: number;
}

const IMAGE_TOKENS = 1600;
const PDF_BYTES_PER_TOKEN = 40;

/** This server's own count, on purpose not the estimate that the harness uses. */
export function countTokens(text: string): number {
  const beyondAscii = Buffer.byteLength(text) - text.length;
  return Math.ceil(text.length / 3.7 + beyondAscii * 0.45);
}

/** Reads each block once, however many requests it is part of. */
export class BlockReader {
  readonly #known = new WeakMap<object, BlockFacts>();

  factsOf(block: object): BlockFacts {
    const facts = this.#known.get(block) ?? read(block);
    this.#known.set(block, facts);
    return facts;
  }
}

function read(block: object): BlockFacts {
  const hash = createHash("sha1");
  let tokens = 3;
  const visit = (value: unknown, isCounted: boolean): void => {
    if (Array.isArray(value)) for (const item of value) visit(item, isCounted);
    else if (isRecord(value)) visitFields(value, isCounted);
    else visitText(String(value), isCounted);
    hash.update(",");
  };
  const visitText = (text: string, isCounted: boolean): void => {
    if (!text.isWellFormed())
      throw new InvalidRequest("The request body is not valid JSON: no low surrogate in string");
    hash.update(text);
    if (isCounted) tokens += countTokens(text);
  };
  const visitFields = (fields: Record<string, unknown>, isCounted: boolean): void => {
    const { type, source } = fields;
    const isMedia = (type === "image" || type === "document") && isRecord(source) && source.type !== "text";
    if (isMedia)
      tokens += IMAGE_TOKENS + (type === "image" ? 0 : Math.ceil(String(source.data).length / PDF_BYTES_PER_TOKEN));
    for (const key of Object.keys(fields).sort()) {
      if (key === "cache_control" || fields[key] === undefined) continue;
      visitText(key, false);
      visit(fields[key], isCounted && !isMedia && key !== "signature" && key !== "type");
    }
  };
  visit(block, true);
  return { digest: hash.digest("base64"), tokens };
}
