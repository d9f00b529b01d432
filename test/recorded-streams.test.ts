import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { Anthropic } from "@anthropic-ai/sdk";
import fc from "fast-check";
import { anthropicModel } from "halyard/anthropic";
import { ReplyAccumulator } from "halyard/core";
import { describe, expect, test } from "vitest";
import { sharedData } from "./support/index.js";

const request = {
  model: "any",
  maxOutputTokens: 1,
  system: [],
  tools: [],
  messages: [{ role: "user", content: [{ type: "text", text: "Hi" }] }],
};

/** The wire form of each response in a recording. */
function responsesIn(path) {
  const text = readFileSync(path, "utf8");
  if (path.endsWith(".sse")) return [`${text.trimEnd()}\n\n`];
  const frames = text
    .split("\n")
    .filter(Boolean)
    .map((line) => `event: ${JSON.parse(line).type}\ndata: ${line}\n\n`);
  return frames.join("").split(/(?<=event: message_stop\n.*\n\n)/);
}

const serving = (chunks) => async () =>
  new Response(ReadableStream.from(chunks), { headers: { "content-type": "text/event-stream" } });

async function assemble(chunks) {
  const content = [];
  const accumulator = new ReplyAccumulator(({ block }) => content.push(block));
  const callModel = anthropicModel({ apiKey: "k", baseURL: "http://127.0.0.1:9", fetch: serving(chunks) });
  for await (const event of await callModel(request, { signal: new AbortController().signal, purpose: "turn" }))
    accumulator.add(event);
  const { stop_reason, usage } = accumulator.header;
  return {
    content,
    stop_reason,
    input: usage.input_tokens,
    output: usage.output_tokens,
    isStopped: accumulator.isStopped,
  };
}

/** The SDK's own accumulator is the reference, except that it repairs a call that was cut off. */
async function reference(bytes) {
  const client = new Anthropic({ apiKey: "k", baseURL: "http://127.0.0.1:9", fetch: serving([bytes]) });
  const { content, stop_reason, usage } = await client.beta.messages
    .stream({ ...request, max_tokens: 1 })
    .finalMessage();
  const whole = JSON.parse(JSON.stringify(stop_reason === "max_tokens" ? content.slice(0, -1) : content));
  return { content: whole, stop_reason, input: usage.input_tokens, output: usage.output_tokens, isStopped: true };
}

describe.runIf(sharedData)("recorded streams", () => {
  const folder = join(sharedData ?? "", "recorded-streams");
  const names = sharedData ? readdirSync(folder).filter((name) => /\.(sse|jsonl)$/.test(name)) : [];

  test("there are some", () => expect(names.length).toBeGreaterThan(20));

  test.each(names)("%s is assembled the same however its bytes are split", async (name) => {
    for (const response of responsesIn(join(folder, name))) {
      const bytes = Buffer.from(response);
      const expected = await reference(bytes);
      const cuts = fc.sample(fc.array(fc.nat(bytes.length), { minLength: 5, maxLength: 60 }), { seed: 7, numRuns: 10 });
      for (const points of [[], [...bytes.keys()], ...cuts]) {
        const bounds = [0, ...points.toSorted((a, b) => a - b), bytes.length];
        expect(await assemble(bounds.slice(1).map((end, index) => bytes.subarray(bounds[index], end)))).toEqual(
          expected,
        );
      }
      expect(await assemble([Buffer.from(response.replaceAll("\n", "\r\n"))])).toEqual(expected);
    }
  });
});
