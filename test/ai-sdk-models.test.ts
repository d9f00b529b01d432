import { createAgent } from "halyard";
import { fromAiSdk } from "halyard/ai-sdk";
import { fileStore } from "halyard/file-store";
import { callsTool, fakeClock, fault, says, startMockApi, thinks, together } from "halyard/testing";
import { describe, expect, onTestFinished, test } from "vitest";
import { httpAgent, simpleTool, tempFolder, testAgent } from "./support/index.js";
import { chat, chatCall, refusal, responses, startOpenAi } from "./support/openai.js";

const PIXEL = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg==";
const image = { type: "image", source: { type: "base64", media_type: "image/png", data: PIXEL } };
const pdf = { type: "document", source: { type: "base64", media_type: "application/pdf", data: btoa("%PDF-1.4") } };
const tools = [simpleTool("echo", (input) => input), simpleTool("look", () => [{ type: "text", text: "Seen" }, image])];
const isOldNode = Number.parseInt(process.versions.node, 10) < 22;

describe.each([
  ["v3", () => import("@ai-sdk/openai"), () => import("@ai-sdk/anthropic")],
  ["v4", () => import("ai-sdk-openai4"), () => import("ai-sdk-anthropic4")],
])("specification %s", (version, openaiPackage, anthropicPackage) => {
  const it = test.skipIf(version === "v4" && isOldNode);
  const boot = (options) =>
    testAgent({ tools, deps: { clock: fakeClock({ skipWaits: true }) }, retry: { idleTimeoutMs: 1e9 }, ...options });

  async function openai(steps, api = "chat", id = "gpt-5") {
    const { requests, settings } = await startOpenAi(steps);
    const source = (await openaiPackage()).createOpenAI(settings)[api](id);
    expect(source.specificationVersion).toBe(version);
    return { requests, model: fromAiSdk(source) };
  }

  async function anthropic(script, id = "claude-sonnet-4-6") {
    const api = await startMockApi(script);
    onTestFinished(() => api.close());
    const provider = (await anthropicPackage()).createAnthropic({ ...api.anthropic, baseURL: `${api.baseURL}/v1` });
    return { api, model: fromAiSdk(provider(id)) };
  }

  it("COST-2 interleaved calls run, text keeps its place, and cached tokens count once", async () => {
    const calls = [chatCall(0, '{"a"', "echo"), chatCall(1, "{", "echo"), chatCall(0, ":1}"), chatCall(1, '"b":2}')];
    const { model, requests } = await openai([chat(["Look", "ing.", ...calls], "tool_calls"), chat(["Done"])]);
    const models = { "gpt-5": { prices: { input: 10, output: 100, cacheRead: 1 } } };
    const { agent, eventsOf } = boot({ model, models, systemPrompt: "Be brief.", effort: "max", maxBudgetUsd: 5 });
    const result = await agent.run("Go");

    expect(result.usage).toEqual({ inputTokens: 800, cacheReadTokens: 1200, cacheWriteTokens: 0, outputTokens: 40 });
    expect(result.costUsd).toBeCloseTo(0.0132);
    const reply = eventsOf("message").find(({ origin }) => origin === "model");
    expect(reply).toMatchObject({ contextTokens: 1020, stopReason: "tool_use", response: { id: "chatcmpl-1" } });
    expect(reply.message.content.map(({ type }) => type)).toEqual(["text", "tool_use", "tool_use"]);
    expect(eventsOf("text_delta").map(({ text }) => text)).toEqual(["Look", "ing.", "Done"]);
    expect(requests[1].reasoning_effort).toBe("high");
    expect(requests[1].messages[0].content).toContain("Be brief.");
    expect(requests[1].messages.slice(-2).map(({ content }) => content)).toEqual(['{"a":1}', '{"b":2}']);
  });

  it("images and documents arrive as files, from a user and from a tool", async () => {
    const { model, requests } = await openai([chat([chatCall(0, "{}", "look")], "tool_calls"), chat(["A dot"])]);
    await boot({ model }).agent.run([{ type: "text", text: "See" }, image, pdf]);
    const picture = { type: "image_url", image_url: { url: `data:image/png;base64,${PIXEL}` } };
    const [prompt, , result, attached] = requests[1].messages.slice(-4);
    expect(prompt.content.slice(-2)).toMatchObject([picture, { type: "file" }]);
    expect(result.content).toBe("Seen\n[A file, attached below.]");
    expect(attached.content[1]).toEqual(picture);
  });

  it("reasoning survives a restart, and is kept from other providers", async () => {
    const folder = tempFolder();
    const run = async ({ agent }) => (await agent.session({ id: "s" }).run("Go")).text;
    const first = responses({ reasoning: "Hmm" }, { text: "Looking" }, { call: "look" });
    const { model, requests } = await openai(
      [first, responses({ text: "One" }), responses({ text: "Two" })],
      "responses",
    );
    expect(await run(boot({ model, store: fileStore(folder) }))).toBe("One");
    expect(await run(boot({ model, store: fileStore(folder) }))).toBe("Two");
    const { input, store } = requests[2];
    expect(store).toBe(false);
    expect(input.find(({ type }) => type === "reasoning")).toMatchObject({
      encrypted_content: "SEALED",
      summary: [{ text: "Hmm" }],
    });
    expect(input.find(({ type }) => type === "function_call_output").output[1].type).toBe("input_image");

    const builtIn = await httpAgent([says("Three")], { tools, store: fileStore(folder) });
    expect(await run(builtIn)).toBe("Three");
    const other = await anthropic([says("Four")]);
    expect(await run(boot({ model: other.model, store: fileStore(folder) }))).toBe("Four");
    for (const { api } of [builtIn, other]) {
      expect(JSON.stringify(api.requests)).toContain("Looking");
      expect(JSON.stringify(api.requests)).not.toMatch(/provider_data|SEALED|Hmm/);
    }
  });

  it("Claude keeps its signed thinking and its cache, and costs what it does through the built-in client", async () => {
    const script = [together(thinks("Hmm"), callsTool("look")), says("Done")];
    const options = {
      tools,
      systemPrompt: "Be careful. ".repeat(1500),
      thinking: { type: "enabled", budgetTokens: 2000 },
      cacheTtl: "1h",
    };
    const { model, api } = await anthropic(script);
    const result = await boot({ model, ...options }).agent.run("Go");
    const direct = await httpAgent(script, { model: "claude-sonnet-4-6", ...options });
    const expected = await direct.agent.run("Go");

    expect(api.rejections).toEqual([]);
    expect(api.requests[1].messages[1].content[0]).toMatchObject({
      thinking: "Hmm",
      signature: expect.stringMatching(/./),
    });
    expect(api.requests[1].messages[2].content[0].content[1]).toMatchObject(image);
    expect(api.requests[1].max_tokens).toBe(direct.api.requests[1].max_tokens);
    expect(result.usage.cacheReadTokens).toBeGreaterThan(3000);
    expect(result.costUsd / expected.costUsd).toBeCloseTo(1, 1);
  });

  it("Anthropic's failures are retried, before the stream and in it", async () => {
    const after = says("Half");
    const faults = [
      fault.rateLimited({ retryAfterMs: 7000 }),
      fault.overloaded(),
      fault.overloaded({ after }),
      fault.connectionReset(),
      fault.endsEarly({ after }),
      fault.connectionReset({ after }),
    ];
    const { model } = await anthropic([...faults, says("Whole")]);
    const { agent, eventsOf } = boot({ model });
    expect((await agent.run("Go")).text).toBe("Whole");
    const kinds = eventsOf("retry_scheduled").map(({ failure }) => failure.kind);
    expect(kinds.slice(0, 5)).toEqual([
      "rate_limited",
      "overloaded",
      "overloaded",
      "connection_failed",
      "stream_broken",
    ]);
    expect(eventsOf("retry_scheduled")[0].delayMs).toBe(7000);
  });

  it("a stream that closes halfway is no answer, and the third try is not streamed", async () => {
    const whole = {
      body: { choices: [{ index: 0, message: { role: "assistant", content: "Whole" }, finish_reason: "stop" }] },
    };
    const { model, requests } = await openai([chat(["Ha"], null), chat(["Ha"], null), whole]);
    expect((await boot({ model }).agent.run("Go")).text).toBe("Whole");
    expect(requests.map(({ stream }) => stream)).toEqual([true, true, undefined]);
  });

  it.each([
    ["billing_failed", refusal(429, "You exceeded your quota", "insufficient_quota")],
    ["authentication_failed", refusal(401, "Incorrect API key")],
    ["model_not_found", refusal(404, "No such model", "model_not_found")],
    ["invalid_request", refusal(400, "Bad parameter")],
    ["rate_limited", refusal(429, "Slow down", "rate_limit_exceeded")],
    ["overloaded", refusal(503, "Busy")],
    ["server_error", [...chat(["Ha"], null), { error: { message: "Sorry", type: "server_error" } }]],
    ["connection_failed", "reset"],
    ["refusal", chat(["No"], "content_filter")],
  ])("fails with %s", async (code, step) => {
    const { model } = await openai(() => step);
    const error = await boot({ model, retry: { maxAttempts: 1 }, deps: {} })
      .agent.run("Go")
      .catch((thrown) => thrown);
    expect(error.code).toBe(code);
    expect(error.message).not.toMatch(/anthropic/i);
  });

  it("a call that was cut off at the output limit never runs", async () => {
    const { model } = await openai([chat(["So", chatCall(0, '{"a":', "echo")], "length"), chat(["Done"])]);
    const { agent, eventsOf } = boot({ model });
    expect((await agent.run("Go")).status).toBe("completed");
    expect(eventsOf("tool_started")).toEqual([]);
  });

  it.each([
    refusal(400, "Your input is too large", "context_length_exceeded"),
    refusal(400, "The input token count (140000) exceeds the maximum number of tokens allowed (128000)."),
  ])("an overflow is compacted, by a side request to the same model", async (overflow) => {
    const { model, requests } = await openai((_, at) =>
      at === 1 ? overflow : chat([at === 0 ? "word ".repeat(20_000) : "Short"]),
    );
    const { agent, eventsOf } = boot({ model, compaction: { keepRecentTokens: 10 } });
    const session = agent.session();
    await session.run("One");
    expect((await session.run("Two")).text).toBe("Short");
    expect(eventsOf("usage_recorded")).toMatchObject([{ purpose: "summary", model: "gpt-5" }]);
    expect(JSON.stringify(requests.at(-1))).not.toContain("word word");
  });

  it("reasoning that is refused is dropped, with the ids that depend on it", async () => {
    const first = responses({ reasoning: "Hmm" }, { text: "Looking" }, { call: "echo" });
    const stale = refusal(400, "It could not be verified", "invalid_encrypted_content");
    const { model, requests } = await openai([first, stale, responses({ text: "Done" })], "responses");
    expect((await boot({ model }).agent.run("Go")).text).toBe("Done");
    expect(JSON.stringify(requests[1])).toContain("SEALED");
    expect(JSON.stringify(requests[2])).not.toMatch(/SEALED|msg_1|fc_2/);
  });

  it("a file that the provider cannot take is taken out", async () => {
    const { model, requests } = await openai([chat(["Done"])]);
    const linked = { type: "document", source: { type: "url", url: "http://127.0.0.1/never-fetched.pdf" } };
    expect((await boot({ model }).agent.run([linked])).text).toBe("Done");
    expect(JSON.stringify(requests)).toContain("was taken out");
  });

  it("a subagent whose file names a Claude model runs on the adapter", async () => {
    const input = JSON.stringify({ description: "Look", prompt: "Look", subagent_type: "scout" });
    const { model, requests } = await openai([
      chat([chatCall(0, input, "Agent")], "tool_calls"),
      chat(["Found"]),
      chat(["Done"]),
    ]);
    const agents = { scout: { description: "Looks", prompt: "You look.", model: "haiku" } };
    expect((await boot({ model, agents }).agent.run("Go")).text).toBe("Done");
    expect(requests[2].messages.at(-1).content).toContain("Found");
  });

  it("another provider takes over from Claude in the middle of a turn", async () => {
    const { model: fallbackModel, requests } = await openai([chat(["Taken over"])]);
    const script = [together(thinks("Private"), callsTool("echo")), ...Array(3).fill(fault.overloaded())];
    const { agent } = await httpAgent(script, { tools, fallbackModel, retry: { baseDelayMs: 1 } });
    expect((await agent.run("Go")).text).toBe("Taken over");
    expect(requests[0].messages.at(-1).role).toBe("tool");
    expect(JSON.stringify(requests)).not.toContain("Private");
  });

  it("aliases and ids stay with the adapter until the host gives them a model", async () => {
    const { model } = await anthropic(() => says("Hi"));
    const cheap = (await openai([], "chat", "gpt-5-mini")).model;
    const resolved = [];
    const names = ["haiku", "opus", "claude-opus-5-6"];
    const handle = (_, run) => void resolved.push(...names.map((name) => run.deps.resolveModel(name, model.id)));
    const extensions = [{ name: "probe", handlers: [{ point: "before_run", handle }] }];
    await boot({ model, modelAliases: { haiku: cheap }, extensions }).agent.run("Go");
    expect(resolved).toEqual(["gpt-5-mini", model.id, model.id]);
  });
});

const stub = (members) => ({ specificationVersion: "v4", provider: "stub", modelId: "m", doStream() {}, ...members });

test("a message is converted once, and a call's metadata goes back with it", async () => {
  const prompts = [];
  const providerMetadata = { google: { thoughtSignature: "sig" } };
  const finish = { type: "finish", finishReason: { unified: "stop" }, usage: { inputTokens: {}, outputTokens: {} } };
  const call = { type: "tool-call", toolCallId: "c", toolName: "echo", input: "", providerMetadata };
  const doStream = async ({ prompt }) => ({
    stream: ReadableStream.from(prompts.push(prompt) < 3 ? [call, finish] : [finish]),
  });
  await testAgent({ model: fromAiSdk(stub({ doStream })), tools }).agent.run("Go");
  const [second, third] = prompts.slice(1).map((prompt) => prompt.filter(({ role }) => role !== "system"));
  expect(second[1].content[0].providerOptions).toEqual(providerMetadata);
  expect(second.map((message, at) => message === third[at])).toEqual([true, true, true]);
});

test("mistakes are named at once", () => {
  const model = fromAiSdk(stub());
  expect(() => fromAiSdk("openai/gpt-5")).toThrow("needs a language model");
  expect(() => fromAiSdk(stub({ specificationVersion: "v2" }))).toThrow("this provider has v2");
  expect(() => createAgent({ model: stub() })).toThrow("Wrap it in fromAiSdk");
  expect(() => createAgent({ model, fallbackModel: "gpt-5-mini" })).toThrow("only Anthropic's client");
  expect(() => createAgent({ model, fallbackModel: fromAiSdk(stub()) })).toThrow("shares the id m");
  expect(() => createAgent({ model, maxBudgetUsd: 1 })).toThrow("needs the prices of m");
});
