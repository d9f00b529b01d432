import { createAgent, memoryStore } from "halyard";
import { callsTool, says, thinks, together } from "halyard/testing";
import { expect, test } from "vitest";
import { resultsIn, scriptedAgent, simpleTool } from "./support/index.js";

test("HIST-3: requests hold only well-formed Unicode, also after a resume", async () => {
  const store = memoryStore();
  const tools = [
    simpleTool("lone", () => "a\ud83d"),
    simpleTool("blocks", () => [{ type: "text", text: "\udc00" }]),
    simpleTool("throws", () => Promise.reject(new Error("\ud83d"))),
    simpleTool("long", () => `x${"😀".repeat(40_000)}`),
  ];
  const calls = tools.map(({ name }) => callsTool(name, { "\ud83d": "\ud83d" }));
  const first = scriptedAgent([together(...calls), says("Cut \ud83d")], { store, tools, systemPrompt: "\ud83d" });
  await first.agent.session({ id: "s" }).run("Go \ud83d");
  const second = scriptedAgent([says("Fine")], { store, tools, systemPrompt: "\ud83d" });
  await second.agent.session({ id: "s" }).run("More");

  expect(JSON.stringify(second.model.requests[0])).not.toMatch(/\\ud[89a-f]/);
  expect(resultsIn(second.model.requests[0])[0].content).toBe("a\ufffd");
});

test("HIST-5: no blank text or empty message is sent", async () => {
  const tools = [
    simpleTool("quiet", () => ""),
    simpleTool("nothing", () => {}),
    simpleTool("blank", () => [{ type: "text", text: " " }]),
  ];
  const { agent, model } = scriptedAgent(
    [together(says("\n\n"), ...tools.map(({ name }) => callsTool(name))), says("  "), { content: [] }, says("Here.")],
    { tools },
  );
  const session = agent.session();
  expect(await session.run("Go")).toMatchObject({ status: "completed", text: "" });
  await expect(session.run("   ")).rejects.toMatchObject({ code: "invalid_prompt" });
  await session.run([
    { type: "text", text: " " },
    { type: "text", text: "Hello?" },
  ]);
  expect((await session.run("Anyone?")).text).toBe("Here.");
  expect(resultsIn(model.requests[1]).map(({ content }) => content)).toEqual(Array(3).fill("(no output)"));
  model.assertDrained();
});

test("HIST-6: calls that share an id each run once and get their own result", async () => {
  const seen = [];
  const call = (n, id = "call_0") => callsTool("echo", { n }, { id });
  const { agent, model } = scriptedAgent([together(call(1), call(2)), call(3), call(4, "fn.echo:0"), says("Done")], {
    tools: [simpleTool("echo", ({ n }) => seen.push(n) && `got ${n}`, { isReadOnly: true })],
  });
  await agent.run("Go");
  const results = resultsIn(model.requests.at(-1));
  expect(seen).toEqual([1, 2, 3, 4]);
  expect(results.map(({ content }) => content)).toEqual(["got 1", "got 2", "got 3", "got 4"]);
  expect(new Set(results.map((result) => result.tool_use_id)).size).toBe(4);
});

test("COST-2: providers that count the cache differently give the same context size and cost", async () => {
  const cached = { cache_read_input_tokens: 900, cache_creation_input_tokens: 50 };
  const repeating = async function* () {
    yield {
      type: "message_start",
      message: { content: "Hi", usage: { input_tokens: 50, ...cached, output_tokens: 1 } },
    };
    yield { type: "message_delta", delta: {}, usage: { input_tokens: 50, ...cached, output_tokens: 4 } };
    yield {
      type: "message_delta",
      delta: {},
      usage: { input_tokens: null, cache_read_input_tokens: null, output_tokens: 10 },
    };
    yield { type: "message_stop" };
  };
  const providers = [
    [false, () => ({ content: "Hi", usage: { input_tokens: 50, ...cached, output_tokens: 10 } })],
    [true, () => ({ content: "Hi", usage: { input_tokens: 1000, ...cached, output_tokens: 10 } })],
    [false, repeating],
  ];
  for (const [inputIncludesCache, callModel] of providers) {
    const agent = createAgent({ models: { "claude-sonnet-5-6": { inputIncludesCache } }, deps: { callModel } });
    let contextTokens;
    agent.on("message", (event) => {
      contextTokens = event.contextTokens;
    });
    const { usage, costUsd } = await agent.run("Go");
    expect(usage).toEqual({ inputTokens: 50, outputTokens: 10, cacheReadTokens: 900, cacheWriteTokens: 50 });
    expect(contextTokens).toBe(1010);
    expect(costUsd).toBeCloseTo((50 * 2 + 10 * 10 + 900 * 0.1 + 50 * 2.5) / 1e6, 12);
  }
});

test("each turn reads the last one from the cache, even after a wide turn, and the bill matches the server's", async () => {
  const wide = together(thinks("Many."), ...Array.from({ length: 15 }, (_, n) => callsTool("look", { n })));
  const { agent, model, eventsOf } = scriptedAgent([callsTool("look"), wide, says("Done")], {
    systemPrompt: "Be careful. ".repeat(300),
    tools: [simpleTool("look", () => "data ".repeat(100), { isReadOnly: true })],
  });
  const { costUsd } = await agent.run("Go");
  const usages = eventsOf("message").flatMap((event) => event.usage ?? []);
  expect(usages[1].cacheReadTokens).toBe(usages[0].cacheWriteTokens);
  expect(usages[2].cacheReadTokens).toBe(usages[1].cacheReadTokens + usages[1].cacheWriteTokens);
  expect(costUsd).toBeCloseTo(model.bill.costUsd, 12);
});

test("a deploy that changes the prompt or drops a tool leaves what was sent as it was", async () => {
  const store = memoryStore();
  const old = scriptedAgent([together(thinks("Hm"), says("Hi"))], {
    store,
    systemPrompt: "Be brief.",
    tools: [simpleTool("gone", () => 1)],
  });
  await old.agent.session({ id: "s" }).run("Hello");
  const { agent, model } = scriptedAgent([callsTool("gone"), says("Ok"), says("Ok")], {
    store,
    systemPrompt: "Be thorough.",
  });
  await agent.session({ id: "s" }).run("Again");
  await agent.session({ id: "s" }).run("And again");

  const last = model.requests.at(-1);
  expect([last.system, last.tools]).toEqual([old.model.requests[0].system, old.model.requests[0].tools]);
  expect(JSON.stringify(last.messages).match(/Be thorough/g)).toHaveLength(1);
  expect(resultsIn(last)[0]).toMatchObject({
    is_error: true,
    content: expect.stringContaining('no tool named "gone"'),
  });
});

test("neither a tool nor the caller can change history through an object that it was given", async () => {
  const { agent } = scriptedAgent([callsTool("mutate", { list: [1] }), says("Done")], {
    tools: [simpleTool("mutate", (input) => input.list.push(2))],
  });
  const prompt = [{ type: "text", text: "Go" }];
  const { session } = await agent.run(prompt);
  prompt[0].text = "Changed";
  (await session.messages())[0].content.length = 0;
  const [user, assistant] = await session.messages();
  expect([user.content.at(-1).text, assistant.content[0].input]).toEqual(["Go", { list: [1] }]);
});
