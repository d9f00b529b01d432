import { systemClock } from "@halyard/core";
import { expect, test } from "vitest";
import { callsTool, says, thinks, together } from "./script.js";
import { Simulator } from "./simulator.js";

const user = (content) => ({ role: "user", content });
const compaction = { type: "summarize" };

function server(script) {
  const simulator = new Simulator(script, undefined, systemClock);
  return async (body, betas?) => {
    const response = await simulator.respond({ model: "claude-sonnet-5-6", max_tokens: 100, ...body }, "turn", betas);
    return "error" in response ? response.error.message : { role: "assistant", content: response.whole().content };
  };
}

test("thinking holds after a signed summary only if the block, the prompt and the tail are unchanged", async () => {
  const send = server(() => together(thinks("Hm"), says("Text")));
  const reply = await send({ messages: [user("One")] });
  const summary = await send({ messages: [user("One")], compaction });
  const messages = [summary, reply, user("Two")];
  const edited = { ...summary, content: [{ ...summary.content[0], content: "Other" }] };
  expect(await send({ messages })).toMatchObject({ role: "assistant" });
  expect(await send({ messages, system: "New" })).toContain("different conversation");
  expect(await send({ messages: messages.toSpliced(1, 0, user("Between")) })).toContain("different conversation");
  expect(await send({ messages: messages.with(0, edited) })).toContain("`compaction` block");
  expect(await send({ messages: [user("Before"), ...messages] })).toContain("must come first");
});

test.each([
  ["compaction without its beta", { compaction }, []],
  ["context editing without its beta", { context_management: { edits: [] } }, []],
  ["compaction on a model without it", { compaction, model: "claude-haiku-4-5" }, undefined],
  ["compaction with context editing", { compaction, context_management: { edits: [] } }, undefined],
])("it refuses %s", async (_, body, betas) => {
  expect(await server([])({ messages: [user("Hi")], ...body }, betas)).toMatch(/^(compaction|context_management): /);
});

test("a deferred tool may change until a result refers to it", async () => {
  const send = server([callsTool("search", {}, { id: "a" }), together(thinks("Hm"), says("Ok")), says("Ok")]);
  const tool = (name, description, defer_loading) => ({
    name,
    description,
    defer_loading,
    input_schema: { type: "object" },
  });
  const tools = (used, unused) => [tool("search", "", false), tool("used", used, true), tool("unused", unused, true)];
  const messages = [user("Go"), await send({ messages: [user("Go")], tools: tools("1", "1") })];
  messages.push(
    user([{ type: "tool_result", tool_use_id: "a", content: [{ type: "tool_reference", tool_name: "used" }] }]),
  );
  messages.push(await send({ messages, tools: tools("1", "1") }), user("More"));
  expect(await send({ messages, tools: tools("2", "1") })).toContain("different conversation");
  expect(await send({ messages, tools: tools("1", "2") })).toMatchObject({ role: "assistant" });
});
