import { describe, expect, test } from "vitest";
import { callsTool, fakeClock, says, startMockApi, thinks, together } from "./index.js";

const user = (...content) => ({
  role: "user",
  content: content.map((part) => (typeof part === "string" ? { type: "text", text: part } : part)),
});
const assistant = (...content) => ({ ...user(...content), role: "assistant" });
const call = (id) => ({ type: "tool_use", id, name: "t", input: {} });
const result = (id, more = {}) => ({ type: "tool_result", tool_use_id: id, content: "ok", ...more });
const marked = (text, ttl?) => ({ type: "text", text, cache_control: { type: "ephemeral", ttl } });
const tool = (name, input_schema = { type: "object" }) => ({ name, input_schema });

async function post(api, body) {
  const response = await fetch(`${api.baseURL}/v1/messages`, {
    method: "POST",
    body: JSON.stringify({ model: "claude-sonnet-5-6", max_tokens: 100, messages: [user("Hi")], ...body }),
  });
  return response.json();
}

test.each([
  [{ messages: [user("a"), assistant(call("1")), user("b")] }, "without `tool_result`"],
  [{ messages: [user("a"), assistant(call("1")), user("b", result("1"))] }, "without `tool_result`"],
  [{ messages: [user(result("1"))] }, "unexpected `tool_use_id`"],
  [
    { messages: [user("a"), assistant(call("1")), user(result("1")), assistant(call("1")), user(result("1"))] },
    "unique",
  ],
  [{ messages: [user("a"), assistant(call("a.b")), user(result("a.b"))] }, "should match pattern"],
  [
    { messages: [user("a"), assistant(call("1")), user(result("1", { content: "", is_error: true }))] },
    "cannot be empty",
  ],
  [
    { messages: [user("a"), assistant({ type: "server_tool_use", id: "s", name: "web_search" }), user("b")] },
    "web_search_tool_result",
  ],
  [{ messages: [user(" ")] }, "non-whitespace"],
  [{ messages: [user()] }, "non-empty content"],
  [{ messages: [user("\ud83d")] }, "surrogate"],
  [{ messages: [user("a"), assistant("b")] }, "prefill"],
  [{ messages: [user(...["a", "b", "c", "d", "e"].map((text) => marked(text)))] }, "maximum of 4"],
  [{ messages: [user("word ".repeat(1e6))] }, "prompt is too long"],
  [{ tools: [tool("t"), tool("t")] }, "must be unique"],
  [{ tools: [tool("t", { type: "object", anyOf: [] })] }, "at the top level"],
  [{ tools: [tool("t", { type: "object", properties: { "a b": {} } })] }, "Property keys"],
  [{ temperature: 0 }, "temperature"],
  [{ tool_choice: { type: "any" } }, "not supported for this model"],
  [{ thinking: { type: "disabled" } }, "not supported for this model"],
  [{ max_tokens: 200_000 }, "maximum allowed number of output tokens"],
])("it refuses what the API refuses: %#", async (body, message) => {
  await using api = await startMockApi([]);
  expect((await post(api, body)).error.message).toContain(message);
  expect(() => api.assertDrained()).toThrow(/refused a request/);
});

describe("thinking is bound to its prefix", () => {
  const without = (messages, ...indexes) =>
    messages.map((message, index) =>
      indexes.includes(index) ? { ...message, content: message.content.slice(1) } : message,
    );

  test.each([
    ["appending", (messages) => ({ messages }), true],
    ["a new breakpoint", (messages) => ({ messages: messages.with(0, user(marked("Hi"))) }), true],
    ["a deferred tool", (messages) => ({ messages, tools: [tool("t"), { ...tool("u"), defer_loading: true }] }), true],
    ["dropping the oldest thinking", (messages) => ({ messages: without(messages, 1) }), true],
    ["dropping the newest", (messages) => ({ messages: without(messages, 5) }), true],
    ["dropping the middle", (messages) => ({ messages: without(messages, 3) }), false],
    ["editing the first message", (messages) => ({ messages: messages.with(0, user("Ho")) }), false],
    [
      "clearing a result",
      (messages) => ({ messages: messages.with(2, user({ ...messages[2].content[0], content: "-" })) }),
      false,
    ],
    ["a system prompt", (messages) => ({ messages, system: "New" }), false],
    ["a loaded tool", (messages) => ({ messages, tools: [tool("t"), tool("u")] }), false],
  ])("%s", async (_, change, isValid) => {
    await using api = await startMockApi(({ index }) => together(thinks(`Step ${index}`), callsTool("t")));
    const messages = [user("Hi")];
    for (let turn = 0; turn < 3; turn++) {
      const { content } = await post(api, { messages, tools: [tool("t")] });
      messages.push(assistant(...content), user(result(content[1].id)));
    }
    const { error } = await post(api, { tools: [tool("t")], ...change(messages) });
    expect(error?.message).toEqual(isValid ? undefined : expect.stringContaining("bound to a different conversation"));
  });
});

test("the cache has a minimum, a look-back and a lifetime", async () => {
  const clock = fakeClock();
  await using api = await startMockApi(() => says("Ok"), { clock });
  const long = "word ".repeat(1000);
  const read = async (...content) =>
    (await post(api, { messages: [user(...content)] })).usage.cache_read_input_tokens > 0;

  expect([await read(marked("short")), await read(marked("short"))]).toEqual([false, false]);
  expect([await read(marked(long)), await read(long, marked("next"))]).toEqual([false, true]);
  expect(await read(long, ...Array(20).fill("filler"), marked("far"))).toBe(false);
  await read(marked(`${long}!`, "1h"));
  await clock.advance(5 * 60_000);
  expect([await read(marked(long)), await read(marked(`${long}!`, "1h"))]).toEqual([false, true]);
});

test("assertDrained notices unused steps and extra requests", async () => {
  await using api = await startMockApi([says("Only")]);
  expect(() => api.assertDrained()).toThrow(/1 steps, and 0 requests/);
  await post(api, {});
  api.assertDrained();
  expect((await post(api, {})).error.message).toContain("this is request 2");
});
