import { createHash } from "node:crypto";
import { imageFacts, isRecord, visiblePdfPages } from "@halyard/core";
import { InvalidRequest } from "./wire.js";

export interface BlockFacts {
  /** The same whatever the order of keys or the breakpoints. */
  readonly digest: string;
  readonly tokens: number;
}

const UNSEEN_IMAGE_TOKENS = 1600;
const MAX_IMAGE_TOKENS = 4784;
const PATCH_PIXELS = 28;
const PDF_PAGE_TOKENS = 2400;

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

function mediaTokens(type: string, base64: string): number {
  if (type === "document") return PDF_PAGE_TOKENS * (visiblePdfPages(base64) || 1);
  const image = imageFacts(base64);
  if (!image) return UNSEEN_IMAGE_TOKENS;
  return Math.min(MAX_IMAGE_TOKENS, Math.ceil(image.width / PATCH_PIXELS) * Math.ceil(image.height / PATCH_PIXELS));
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
    if (isMedia) tokens += mediaTokens(type, typeof source.data === "string" ? source.data : "");
    for (const key of Object.keys(fields).sort()) {
      if (key === "cache_control" || fields[key] === undefined) continue;
      visitText(key, false);
      visit(fields[key], isCounted && !isMedia && key !== "signature" && key !== "type");
    }
  };
  visit(block, true);
  return { digest: hash.digest("base64"), tokens };
}
