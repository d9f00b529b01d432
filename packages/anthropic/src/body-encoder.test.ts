import fc from "fast-check";
import { expect, test, vi } from "vitest";
import { BodyEncoder } from "./body-encoder.js";
import { modelTable } from "./models.js";
import { plainParams, toWireRequest } from "./wire-request.js";

const facts = modelTable()("claude-sonnet-5-6");
const wire = (messages) => toWireRequest({ model: "m", maxOutputTokens: 1, system: [], tools: [], messages }, facts);
const message = (index, text) => ({ role: index % 2 ? "assistant" : "user", content: [{ type: "text", text }] });

test("conversations that grow, branch and are edited always encode as plain JSON would, and old bodies stay intact", () => {
  const step = fc.record({
    from: fc.nat(),
    keep: fc.nat(),
    added: fc.array(fc.string({ unit: "grapheme" }), { maxLength: 25 }),
  });
  const property = fc.property(fc.array(step, { minLength: 1, maxLength: 12 }), (steps) => {
    const encoder = new BodyEncoder();
    const conversations = [[message(0, "first")]];
    const bodies = steps.map(({ from, keep, added }) => {
      const base = conversations[from % conversations.length];
      const kept = keep % 2 ? base : base.slice(0, 1 + (keep % base.length));
      const messages = [...kept, ...added.map((text, index) => message(kept.length + index, text))];
      conversations.push(messages);
      return { pieces: encoder.encode(wire(messages)), expected: JSON.stringify(plainParams(wire(messages))) };
    });
    for (const { pieces, expected } of bodies) expect(Buffer.concat(pieces).toString()).toBe(expected);
  });
  fc.assert(property, { seed: 3, numRuns: 300 });
});

test("sessions share the encoded prompt only while it is the same", () => {
  const tools = [{ name: "read", description: "Reads", input_schema: { type: "object" } }];
  const section = fc.record({ name: fc.constant("s"), text: fc.constantFrom("a", "b"), isStatic: fc.boolean() });
  const request = fc.record({
    system: fc.array(section, { maxLength: 2 }),
    tools: fc.constantFrom([], tools, [{ ...tools[0], name: "write" }]),
    cacheTtl: fc.constantFrom("5m", "1h"),
    messages: fc.constant([message(0, "first")]),
  });
  const property = fc.property(fc.array(request, { maxLength: 20 }), (requests) => {
    const encoder = new BodyEncoder();
    for (const each of [...requests, ...requests.map((earlier) => ({ ...earlier, tools }))]) {
      const sent = toWireRequest({ model: "m", maxOutputTokens: 1, ...each }, facts);
      expect(Buffer.concat(encoder.encode(sent)).toString()).toBe(JSON.stringify(plainParams(sent)));
    }
  });
  fc.assert(property, { seed: 3, numRuns: 200 });
});

test("a message is serialised once", () => {
  const toJSON = vi.fn(() => ({ type: "text", text: "first" }));
  const messages = [{ role: "user", content: [{ toJSON }] }];
  const encoder = new BodyEncoder();
  for (let turn = 1; turn < 50; turn++)
    encoder.encode(wire([...messages, messages[messages.push(message(turn, "more")) - 1]]));
  expect(toJSON).toHaveBeenCalledOnce();
});
