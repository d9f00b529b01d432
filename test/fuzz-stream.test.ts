import { Readable } from "node:stream";
import fc from "fast-check";
import { AgentError, createAgent, ModelError } from "halyard";
import { expect } from "vitest";
import { EventStream } from "../packages/anthropic/src/event-stream.js";
import { ReplyAccumulator } from "../packages/core/src/accumulator.js";
import { anyJson, damaged, edits, fuzz, mostly, soup } from "./support/fuzzing.js";
import { simpleTool } from "./support/index.js";

const words = fc.string({ unit: "grapheme", minLength: 1 });
const sse = (events) => Buffer.from(events.map((event) => `event: x\ndata: ${JSON.stringify(event)}\n\n`).join(""));
const chunkSizes = fc.array(fc.integer({ min: 1, max: 300 }), { minLength: 1 });

async function blocksIn(bytes: Buffer, sizes = [Infinity]) {
  const chunks = [];
  for (let at = 0; at < bytes.length; at += chunks.at(-1).length) {
    chunks.push(bytes.subarray(at, at + sizes[chunks.length % sizes.length]));
  }
  const blocks = [];
  const accumulator = new ReplyAccumulator(({ block }) => blocks.push(block));
  for await (const event of new EventStream(Readable.from(chunks))) accumulator.add(event);
  return blocks;
}

const soundBlocks = fc.array(
  fc.oneof(
    fc.record({ type: fc.constant("text"), text: words }),
    fc.record({ type: fc.constant("tool_use"), input: fc.record({ a: words, b: fc.array(fc.integer()) }) }),
  ),
  { maxLength: 4 },
);

function eventsFor(blocks) {
  const events = blocks.flatMap(({ type, text, input }, index) => [
    { type: "content_block_start", index, content_block: { type } },
    ...(text ?? JSON.stringify(input)).match(/.{1,3}/gs).map((piece) => ({
      type: "content_block_delta",
      index,
      delta: text ? { type: "text_delta", text: piece } : { type: "input_json_delta", partial_json: piece },
    })),
    { type: "content_block_stop", index },
  ]);
  return [{ type: "message_start", message: {} }, ...events, { type: "message_stop" }];
}

const orModelError = (reading) =>
  reading.then(
    (blocks) => expect(blocks.filter(({ type }) => typeof type !== "string")).toEqual([]),
    (error) => expect(error, error.stack).toBeInstanceOf(ModelError),
  );

fuzz(
  "a stream gives the same blocks wherever it is cut into chunks",
  fc.tuple(soundBlocks, chunkSizes),
  async ([blocks, sizes]) => {
    expect(await blocksIn(sse(eventsFor(blocks)), sizes)).toEqual(blocks);
  },
);

fuzz(
  "a stream with damaged bytes gives blocks or a ModelError",
  fc.tuple(soundBlocks, edits, chunkSizes),
  ([blocks, changes, sizes]) => orModelError(blocksIn(damaged(sse(eventsFor(blocks)), changes), sizes)),
);

const shaped = (type: string, fields) =>
  fc.record({
    type: fc.constant(type),
    ...Object.fromEntries(Object.entries(fields).map(([name, sound]) => [name, mostly(sound, 25)])),
  });
const json = fc.oneof(fc.constant("{}"), soup(['{"a":', "[", "]", "}", "1", ",", '"', "\\"], 300));
const opened = fc.oneof(
  fc.tuple(
    shaped("text", { text: words }),
    fc.oneof(shaped("text_delta", { text: words }), shaped("citations_delta", { citation: anyJson })),
  ),
  fc.tuple(
    shaped("thinking", { thinking: words, signature: words }),
    fc.oneof(shaped("thinking_delta", { thinking: words }), shaped("signature_delta", { signature: words })),
  ),
  fc.tuple(
    shaped("tool_use", { id: words, name: fc.constant("look"), input: fc.constant({}) }),
    shaped("input_json_delta", { partial_json: json }),
  ),
  fc.tuple(shaped("compaction", { content: words }), shaped("compaction_delta", { content: words })),
);
const index = fc.constant(0);
const block = opened.chain(([start, delta]) =>
  fc.tuple(
    shaped("content_block_start", { index, content_block: fc.constant(start) }),
    shaped("content_block_delta", { index, delta: fc.constant(delta) }),
    shaped("content_block_stop", { index }),
  ),
);
const usage = shaped("usage", { input_tokens: fc.nat(1000), output_tokens: fc.nat(1000), iterations: fc.constant([]) });
const stop_reason = fc.constantFrom("end_turn", "tool_use", "max_tokens", "refusal", "pause_turn");
const oddEvents = fc
  .tuple(
    shaped("message_start", { message: shaped("message", { content: fc.constant([]), usage }) }),
    fc.array(block, { maxLength: 3 }),
    shaped("message_delta", { delta: shaped("ending", { stop_reason, stop_details: fc.constant(null) }), usage }),
  )
  .map((events) => [...events.flat(2), { type: "message_stop" }]);

fuzz("events of the wrong shape give blocks or a ModelError", oddEvents, (events) =>
  orModelError(blocksIn(sse(events))),
);

fuzz("a run on events of the wrong shape ends, with a known error or a sound bill", oddEvents, async (events) => {
  const replies = [new EventStream(Readable.from([sse(events)]))];
  await using agent = createAgent({
    tools: [simpleTool("look", () => "Seen")],
    maxBudgetUsd: 100,
    retry: { maxAttempts: 1 },
    deps: { callModel: () => replies.pop() ?? { content: "Done" } },
  });
  const ended = await agent.run("Work").catch((error) => error);
  if (ended instanceof Error) {
    expect(ended, ended.stack).toBeInstanceOf(AgentError);
    expect(["stream_broken", "invalid_response", "refusal"], ended.message).toContain(ended.code);
  } else expect(ended.costUsd + ended.usage.inputTokens + ended.usage.outputTokens).toBeGreaterThanOrEqual(0);
});
