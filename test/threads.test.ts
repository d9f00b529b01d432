import Anthropic from "@anthropic-ai/sdk";
import { memoryStore } from "halyard";
import { aroundModel, askModel, beforeStop, on } from "halyard/core";
import { callsTool, fakeClock, fault, says, startMockApi, thinks, together } from "halyard/testing";
import { describe, expect, onTestFinished, test } from "vitest";
import { scriptedAgent, simpleTool, testAgent, untilAborted } from "./support/index.js";

const MODEL = "claude-sonnet-5-6";
const read = simpleTool("read", ({ n = 0 }) => `${n} `.padEnd(2000, "some text "), { isReadOnly: true });
const reads = (n = 0) => together(thinks(`Step ${n}`), callsTool("read", { n }));

/** An agent with threads, over HTTP. `kinds` tells how each request was sent. */
async function threaded(script, options = {}, server = {}) {
  const clock = fakeClock({ skipWaits: true });
  const api = await startMockApi(script, { clock, models: options.models, ...server });
  onTestFinished(() => api.close());
  const all = { threads: true, tools: [read], anthropic: api.anthropic, deps: { clock }, ...options };
  const kinds = () => api.requests.map(({ thread }) => thread?.type ?? "plain");
  return { api, clock, kinds, options: all, ...testAgent(all) };
}

describe("a thread", () => {
  test("carries only new messages, across turns and runs, and the model sees the same as without", async () => {
    const play = async (threads) => {
      const seen = [];
      const steps = [reads(1), reads(2), says("One"), says("Two")];
      const script = ({ request: { system, tools, messages }, index }) => {
        seen.push(JSON.parse(JSON.stringify({ system, tools, messages })));
        return steps[index];
      };
      const { agent, api, kinds } = await threaded(script, { threads, systemPrompt: "Be brief. ".repeat(400) });
      const session = agent.session();
      await session.run("Go");
      expect((await session.run("Again")).text).toBe("Two");
      return { seen, api, kinds };
    };
    const [plain, { seen, api, kinds }] = [await play(false), await play(true)];

    expect(plain.kinds()).toEqual(["plain", "plain", "plain", "plain"]);
    expect(kinds()).toEqual(["create", "continue", "continue", "continue"]);
    for (const request of api.requests.slice(1)) {
      expect([request.system, request.tools, request.messages.length]).toEqual([undefined, undefined, 1]);
    }
    expect(seen).toEqual(plain.seen);
    expect(api.bill).toEqual(plain.api.bill);
    expect(api.bill.usage.cacheReadTokens).toBeGreaterThan(0);
  });

  test("works on the scripted model, whose requests stay whole", async () => {
    const { agent, model } = scriptedAgent([reads(), says("Done")], { threads: true, tools: [read] });
    await agent.run("Go");
    expect(model.requests[1]).toMatchObject({ thread: { type: "continue" }, messages: { length: 3 } });
  });

  test("works through a client of the SDK", async () => {
    const { api, options, kinds } = await threaded([reads(), says("Done")]);
    await testAgent({ ...options, anthropic: new Anthropic(api.anthropic) }).agent.run("Go");
    expect(kinds()).toEqual(["create", "continue"]);
  });

  test.each([
    ["options", (options) => options],
    ["a client", (options) => new Anthropic(options)],
  ])("keeps the betas that the host set in %s", async (_, wrap) => {
    const { api, options } = await threaded(() => says("Yes"));
    for (const defaultHeaders of [{ "Anthropic-Beta": "one, two" }, new Headers({ "anthropic-beta": "one,two" })]) {
      await testAgent({ ...options, anthropic: wrap({ ...api.anthropic, defaultHeaders }) }).agent.run("Go");
      expect(api.headers.at(-1)["anthropic-beta"]).toBe("one,two,message-threads-2026-08-12");
    }
  });

  test("belongs to one session, however many run at once", async () => {
    const { agent, api, kinds } = await threaded(({ request: { messages } }) =>
      messages.length < 5 ? reads(messages.length) : says(messages[0].content.at(-1).text),
    );
    const results = await Promise.all(["a", "b", "c"].map((prompt) => agent.run(prompt)));
    expect(results.map(({ text }) => text)).toEqual(["a", "b", "c"]);
    expect(kinds().filter((kind) => kind === "continue")).toHaveLength(6);
    expect(api.rejections).toEqual([]);
  });

  test("goes on from a paused turn with no messages", async () => {
    const search = { type: "server_tool_use", id: "srvtoolu_1", name: "web_search", input: {} };
    const found = { content: [{ type: "web_search_tool_result", tool_use_id: search.id, content: [] }] };
    const paused = { content: [search], stopReason: "pause_turn" };
    const { agent, api } = await threaded([paused, together(found, says("Done"))]);
    await agent.run("Go");
    expect(api.requests[1]).toMatchObject({ thread: { type: "continue" }, messages: [] });
    api.assertDrained();
  });

  test.each(["overloaded", "rateLimited"])("outlasts a request that was turned away: %s", async (name) => {
    const { agent, api, kinds } = await threaded([reads(), fault[name](), says("Done")]);
    await agent.run("Go");
    expect(kinds()).toEqual(["create", "continue", "continue"]);
    api.assertDrained();
  });

  test("is left alone by side requests", async () => {
    const ask = on(
      beforeStop,
      async (_, run) => void (await askModel(run, { purpose: "check", system: "Judge", prompt: "Fine?" })),
    );
    const extensions = [{ name: "ask", handlers: [ask] }];
    const { agent, kinds } = await threaded(() => says("Yes"), { extensions });
    const session = agent.session();
    await session.run("One");
    await session.run("Two");
    expect(kinds()).toEqual(["create", "plain", "continue", "plain"]);
  });
});

describe("the whole history is sent", () => {
  test.each([
    ["a reset", fault.connectionReset()],
    ["a broken stream", fault.connectionReset({ after: says("Half") })],
    ["an overload in the stream", fault.overloaded({ after: says("Half") })],
    ["a server error", fault.serverError()],
    ["a cut-off reply", fault.truncated("Half")],
    ["a call that is not JSON", { content: [{ type: "tool_use", name: "read", rawInput: "{oops" }] }],
    ["a wide turn", together(...Array.from({ length: 12 }, (_, n) => callsTool("read", { n })))],
  ])("after %s", async (_, step) => {
    const { agent, api, kinds } = await threaded([reads(), step, reads(20), says("Done")]);
    expect((await agent.run("Go")).status).toBe("completed");
    expect(kinds()).toEqual(["create", "continue", "create", "continue"]);
    api.assertDrained();
  });

  test("after an abort", async () => {
    const stop = new AbortController();
    const hangs = () => {
      queueMicrotask(() => stop.abort());
      return untilAborted(stop.signal).catch(() => says("Too late"));
    };
    const { agent, api, kinds } = await threaded([reads(), hangs, says("Done")]);
    const session = agent.session();
    await session.run("Go", { signal: stop.signal }).catch(() => {});
    expect((await session.run("Again")).text).toBe("Done");
    expect(kinds()).toEqual(["create", "continue", "create"]);
    api.assertDrained();
  });

  test("when the server has lost the thread, also with retries off", async () => {
    const { agent, api, kinds } = await threaded(() => says("Yes"), { retry: { maxAttempts: 1 } });
    const session = agent.session();
    await session.run("One");
    api.forgetThreads();
    expect((await session.run("Two")).status).toBe("completed");
    await session.run("Three");
    expect(kinds()).toEqual(["create", "continue", "create", "continue"]);
    expect(api.requests[2].messages).toHaveLength(3);
  });

  test("at once when the thread has expired", async () => {
    const { agent, clock, kinds } = await threaded(() => says("Yes"));
    const session = agent.session();
    await session.run("One");
    await clock.advance(5 * 60_000);
    await session.run("Two");
    expect(kinds()).toEqual(["create", "create"]);
  });

  test("by a fork, which leaves the original its thread", async () => {
    const { agent, api, kinds } = await threaded(() => says("Yes"));
    const session = agent.session();
    await session.run("One");
    await (await session.fork()).run("Aside");
    await session.run("Two");
    expect(kinds()).toEqual(["create", "create", "continue"]);
    expect(api.rejections).toEqual([]);
  });

  test("by another agent on the store, and by the first when it takes the session back", async () => {
    const { agent, api, options, kinds } = await threaded(() => says("Yes"), { store: memoryStore() });
    await agent.session({ id: "s" }).run("One");
    await testAgent(options).agent.session({ id: "s" }).run("Two");
    await agent.session({ id: "s" }).run("Three");
    expect(kinds()).toEqual(["create", "create", "create"]);
    expect(api.requests[2].messages).toHaveLength(5);
  });

  test("to a fallback model", async () => {
    const script = ({ request, index }) =>
      index === 0 ? reads() : request.model === MODEL ? fault.overloaded() : says("Done");
    const { agent, api, kinds } = await threaded(script, { fallbackModel: "claude-opus-5-6" });
    expect((await agent.run("Go")).text).toBe("Done");
    expect(kinds().at(-1)).toBe("create");
    expect(api.rejections).toEqual([]);
  });

  test("when a host's handler changes an earlier message, and not when it only copies them", async () => {
    let turn = 0;
    const edit = on(aroundModel, (sample, next) => {
      const messages = structuredClone(sample.request.messages);
      if (++turn > 2) messages[0].content = [{ type: "text", text: "Changed" }];
      return next({ ...sample, request: { ...sample.request, messages } });
    });
    const script = [callsTool("read"), callsTool("read"), callsTool("read"), says("Done")];
    const { agent, kinds } = await threaded(script, { extensions: [{ name: "edit", handlers: [edit] }] });
    await agent.run("Go");
    expect(kinds()).toEqual(["create", "continue", "create", "continue"]);
  });

  test("when a call had to be given another id", async () => {
    const call = callsTool("read", {}, { id: "same" });
    const { agent, kinds } = await threaded([call, call, says("Done")]);
    expect((await agent.run("Go")).text).toBe("Done");
    expect(kinds().at(-1)).toBe("create");
  });

  test.each([
    ["clearing", { levels: { snip: false } }],
    ["summaries", { levels: { snip: false, microCompact: false, collapse: false } }],
  ])("after compaction by %s, which is our own", async (_, { levels }) => {
    let turn = 0;
    const script = ({ request }) => (request.thread && ++turn < 40 ? reads(turn) : says("So far, so good."));
    const compaction = { triggerTokens: 10_000, keepRecentTokens: 1000, levels };
    const { agent, api, kinds, eventsOf } = await threaded(script, { compaction });
    await agent.run("Go");

    const batches = eventsOf("compacted").filter(({ tailMessages }) => tailMessages !== undefined).length;
    expect([turn, batches > 0, api.rejections]).toEqual([40, true, []]);
    expect(kinds().filter((kind) => kind === "create")).toHaveLength(batches + 1);
    expect(api.requests.filter((request) => request.compaction || request.context_management)).toEqual([]);
  });
});

describe("threads are not used", () => {
  test("for a model without them, which keeps its server features", async () => {
    const { agent, api, kinds } = await threaded(() => says("Yes. ".repeat(500)), {
      models: { [MODEL]: { threads: false } },
      compaction: { keepRecentTokens: 0 },
    });
    const session = agent.session();
    await session.run("One");
    await session.run("Two");
    await session.compact();
    expect(kinds()).toEqual(["plain", "plain", "plain"]);
    expect(api.requests[2].compaction).toBeDefined();
  });

  test("through a client without them", async () => {
    const { api, options, kinds } = await threaded([reads(), says("Done")]);
    await testAgent({ ...options, anthropic: { beta: new Anthropic(api.anthropic).beta } }).agent.run("Go");
    expect(kinds()).toEqual(["plain", "plain"]);
  });

  test("for clearing: results that the server had cleared come back, and the session goes on", async () => {
    let turn = 0;
    const script = ({ request }) => (++turn < 20 && !request.context_management ? reads(turn) : says("Done"));
    const compaction = { triggerTokens: 20_000, keepRecentTokens: 3000, levels: { snip: false } };
    const tools = [simpleTool("read", ({ n }) => `${n} `.padEnd(12_000, "some text "), { isReadOnly: true })];
    const { agent, api, options } = await threaded(script, { store: memoryStore(), compaction, tools });
    await testAgent({ ...options, threads: false })
      .agent.session({ id: "s" })
      .run("One");
    expect(api.requests.at(-1).context_management).toBeDefined();
    expect((await agent.session({ id: "s" }).run("Two")).text).toBe("Done");
    expect([api.requests.at(-1).thread.type, api.rejections]).toEqual(["continue", []]);
  });

  test("while history starts with a summary that the server signed", async () => {
    const { agent, api, options, kinds } = await threaded(() => says("Yes. ".repeat(500)), {
      store: memoryStore(),
      compaction: { keepRecentTokens: 0 },
    });
    const earlier = testAgent({ ...options, threads: false }).agent.session({ id: "s" });
    await earlier.run("One");
    await earlier.run("Two");
    await earlier.compact();
    await agent.session({ id: "s" }).run("Three");
    expect(api.requests.at(-1).messages[0].content[0].type).toBe("compaction");
    expect([kinds().at(-1), api.rejections]).toEqual(["plain", []]);
  });

  const details = { error_code: "thread_unsupported_request" };
  test.each([
    ["the account", [fault.apiError({ status: 400, type: "invalid_request_error", message: "No", details })], {}],
    ["a gateway", [], { models: { [MODEL]: { threads: false } } }],
  ])("once %s has refused them", async (_, first, server) => {
    const { agent, kinds, eventsOf } = await threaded([...first, reads(), says("Done")], {}, server);
    expect((await agent.run("Go")).text).toBe("Done");
    expect(kinds()).toEqual(["create", "plain", "plain"]);
    expect(eventsOf("warning")).toMatchObject([{ code: "threads_unavailable" }]);
  });

  test("once the server has lost three in a row", async () => {
    const { agent, api, kinds } = await threaded(() => says("Yes"));
    const session = agent.session();
    for (let run = 0; run < 5; run++) {
      await session.run("Go");
      api.forgetThreads();
    }
    expect(kinds().join(" ")).toBe("create continue create continue create continue plain plain");
  });
});

test("the mock API holds a client to the rules of threads", async () => {
  const clock = fakeClock();
  let release;
  const slow = () => new Promise((resolve) => (release = () => resolve(says("Two"))));
  await using api = await startMockApi([says("One"), slow], { clock });
  const client = new Anthropic({ ...api.anthropic, maxRetries: 0 });
  const send = (thread, fields = {}) =>
    client.beta.messages
      .create({
        model: MODEL,
        max_tokens: 100,
        messages: [{ role: "user", content: "Hi" }],
        betas: ["message-threads-2026-08-12"],
        thread,
        ...fields,
      })
      .then(
        ({ id }) => id,
        ({ error: { error } }) => error.details?.error_code ?? error.message,
      );
  const after = (id) => ({ type: "continue", previous_message_id: id });

  expect(await send({ type: "create" }, { betas: [] })).toMatch(/Extra inputs/);
  expect(await send({ type: "create" }, { context_management: { edits: [] } })).toBe("thread_unsupported_request");
  const first = await send({ type: "create" });
  expect(await send(after("msg_other"))).toBe("thread_not_found");
  expect(await send(after(first), { system: "New" })).toMatch(/cannot be sent/);
  expect(await send(after(first), { model: "claude-opus-5-6" })).toBe("thread_fingerprint_mismatch");
  const pending = send(after(first));
  await expect.poll(() => release).toBeDefined();
  expect(await send(after(first))).toBe("thread_continue_in_flight");
  release();
  const second = await pending;
  expect(await send(after(first))).toBe("thread_already_continued");
  await clock.advance(5 * 60_000);
  expect(await send(after(second))).toBe("thread_not_found");
});
