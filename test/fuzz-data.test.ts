import { writeFileSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { AgentError } from "halyard";
import sharp from "sharp";
import { beforeEach, expect } from "vitest";
import { imageFacts } from "../packages/core/src/media-facts.js";
import { applyEdit } from "../packages/core/src/view-edits.js";
import { withLog } from "../packages/file-store/src/log-reader.js";
import { damaged, edits, fuzz } from "./support/fuzzing.js";
import { tempFolder } from "./support/index.js";

let path: string;
beforeEach(() => {
  path = join(tempFolder(), "log.jsonl");
});

// Sizes on both sides of the reader's chunks.
const entries = fc
  .array(fc.oneof({ weight: 8, arbitrary: fc.nat(30) }, fc.nat(20_000)), { maxLength: 30, size: "max" })
  .map((sizes) => sizes.map((size, at) => ({ v: 1, seq: at + 1, type: "noted", text: "é".repeat(size) })));
const bytesOf = (log) => Buffer.from(log.map((entry) => `${JSON.stringify(entry)}\n`).join(""));

function read(bytes: Buffer, after: number, limit = Infinity) {
  writeFileSync(path, bytes);
  return withLog(path, (log) => log.read(after, limit));
}

fuzz(
  "a log that is cut off anywhere gives any range of its whole entries",
  fc.tuple(entries, fc.nat(200), fc.nat(30), fc.nat(30)),
  async ([log, cut, after, limit]) => {
    const bytes = bytesOf(log);
    const kept = bytes.subarray(0, Math.max(0, bytes.length - cut));
    const whole = log.slice(0, kept.toString().match(/\}$/gm)?.length ?? 0);
    expect(await read(kept, after, limit)).toEqual(whole.slice(after, after + limit));
  },
);

fuzz(
  "a damaged log gives entries in sequence, or an error that names the file",
  fc.tuple(entries, edits, fc.nat(10)),
  async ([log, changes, after]) => {
    const found = await read(damaged(bytesOf(log), changes), after).catch((error) => error);
    if (Array.isArray(found)) return expect(found.map(({ seq }) => seq)).toEqual(found.map((_, at) => after + at + 1));
    expect(found).toBeInstanceOf(AgentError);
    expect(found).toMatchObject({
      code: expect.stringMatching(/^log_(corrupt|too_new)$/),
      message: expect.stringContaining(path),
    });
  },
);

const blank = sharp({ create: { width: 37, height: 21, channels: 3, background: "red" } });
const images = await Promise.all(
  [["png"], ["jpeg"], ["jpeg", { progressive: true }], ["gif"], ["webp"], ["webp", { lossless: true }]].map(
    ([format, options]) => blank.clone().toFormat(format, options).toBuffer(),
  ),
);

fuzz(
  "a damaged image header gives a size in whole pixels or nothing",
  fc.tuple(fc.constantFrom(...images), edits, fc.nat(400)),
  ([image, changes, length]) => {
    expect(imageFacts(image.toString("base64"))).toMatchObject({ width: 37, height: 21 });
    const bytes = damaged(image.subarray(0, length), changes);
    for (const text of [bytes.toString("base64"), bytes.toString("latin1")]) {
      const { width = 1, height = 1 } = imageFacts(text) ?? {};
      for (const edge of [width, height]) expect(Number.isSafeInteger(edge) && edge > 0).toBe(true);
    }
  },
);

const text = fc.record({ type: fc.constant("text"), text: fc.string() });
const block = fc.oneof(
  text,
  fc.record({ type: fc.constant("thinking"), thinking: fc.string() }),
  fc.record({ type: fc.constant("tool_result"), content: fc.oneof(fc.string(), fc.array(text, { maxLength: 3 })) }),
);
const history = fc.array(
  fc.record({ role: fc.constantFrom("user", "assistant"), content: fc.array(block, { minLength: 1, maxLength: 4 }) }),
);
const place = fc.integer({ min: -2, max: 8 });
const edit = fc.record({
  type: fc.constantFrom("replace", "cut", "replace_blocks", "drop_thinking", "expand"),
  from: place,
  to: place,
  messages: history,
  note: fc.option(text, { nil: undefined }),
  blocks: fc.array(fc.record({ at: fc.array(place, { minLength: 2, maxLength: 3 }), block: text }), { maxLength: 3 }),
});

fuzz(
  "any view edit gives whole messages, and leaves those that it was given as they were",
  fc.tuple(history, fc.array(edit)),
  ([messages, changes]) => {
    const before = JSON.stringify(messages);
    const edited = changes.reduce((view, change) => applyEdit(view, change), messages);
    expect(JSON.stringify(messages)).toBe(before);
    for (const { content } of edited) {
      expect(content.length).toBeGreaterThan(0);
      expect([...content].filter((part) => typeof part?.type !== "string")).toEqual([]);
    }
  },
);
