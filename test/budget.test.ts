import { memoryStore } from "halyard";
import { askModel, NO_CHARGE, openLog, query } from "halyard/core";
import { callsTool, fakeClock, fault, says, together } from "halyard/testing";
import { describe, expect, test, vi } from "vitest";
import { scriptedAgent, simpleTool, tempFolder, testAgent } from "./support/index.js";

const CAPPED = { status: "limit_reached", reason: "max_budget_usd" };
const MINUTE = 60_000;

/** Text that the test models count as about this many tokens. */
const tokens = (count) => "word ".repeat(Math.round((count * 3.7) / 5));
const working = (outputTokens) => () => together(says(tokens(outputTokens)), callsTool("read"));
const reading = (text, members) => [simpleTool("read", typeof text === "string" ? () => text : text, members)];
const promptOf = ({ messages }) => JSON.stringify(messages[0].content);

function expectWellUsed(spentUsd, capUsd) {
  expect(spentUsd / capUsd).toBeLessThanOrEqual(1.02);
  expect(spentUsd / capUsd).toBeGreaterThanOrEqual(0.8);
}

/** Runs a child as a subagent is run: with the same extensions, and billed to its parent at the end. */
async function runChild(parent, prompt, signal) {
  const log = await openLog({ store: memoryStore(), session: { tenant: "", id: prompt } }, parent.deps);
  const events = query({ log, prompt, parent, signal, settings: parent.settings }, parent.deps);
  let step = await events.next();
  while (!step.done) step = await events.next();
  const { usage, costUsd } = step.value;
  await parent.append({ type: "usage_recorded", purpose: prompt, model: parent.settings.model, usage, costUsd });
  return step.value;
}

describe("maxBudgetUsd", () => {
  test("changes nothing while there is plenty", async () => {
    const { agent, model } = scriptedAgent([says("Done")], { maxBudgetUsd: 5 });
    expect((await agent.run("Hi")).status).toBe("completed");
    expect(model.requests[0].maxOutputTokens).toBe(64_000);
  });

  test.each([
    ["long replies", 0.5, 9000, 10, {}],
    ["short turns", 0.05, 20, 20, {}],
    ["a context whose cache miss would cost half the cap", 0.5, 20, 5000, {}],
    ["a one-hour cache", 0.5, 20, 5000, { cacheTtl: "1h" }],
    ["fast mode", 3, 2000, 2000, { model: "claude-opus-5-5", speed: "fast" }],
    ["a model that costs more past 100K tokens", 0.1, 200, 8000, { model: "claude-haiku-5-5" }],
  ])("uses 80% to 102% of the cap with %s", async (_, maxBudgetUsd, outputTokens, resultTokens, options) => {
    const tools = reading(tokens(resultTokens));
    const { agent, model } = scriptedAgent(working(outputTokens), { ...options, maxBudgetUsd, tools });
    const result = await agent.run("Work");
    expect(result).toMatchObject(CAPPED);
    expect(result.costUsd).toBeCloseTo(model.bill.costUsd, 9);
    expectWellUsed(model.bill.costUsd, maxBudgetUsd);
  });

  describe.each([1.5, 2.5, 4, 6])("against a mock that counts %d characters as a token", (charsPerToken) => {
    test.each([300, Infinity])("with replies of up to %d tokens", async (replyTokens) => {
      const callModel = ({ system, tools, messages, maxOutputTokens }) => ({
        content: [{ type: "tool_use", id: "call", name: "read", input: {} }],
        stop_reason: replyTokens > maxOutputTokens ? "max_tokens" : "tool_use",
        usage: {
          input_tokens: Math.ceil(JSON.stringify([system, tools, messages]).length / charsPerToken),
          output_tokens: Math.min(replyTokens, maxOutputTokens),
        },
      });
      const { agent } = testAgent({ maxBudgetUsd: 0.5, tools: reading(tokens(500)), deps: { callModel } });
      const result = await agent.run(tokens(5000));
      expect(result).toMatchObject(CAPPED);
      expectWellUsed(result.costUsd, 0.5);
    });
  });

  test("does not price output at the long-context rate when the input is far from it", async () => {
    const { agent, model } = scriptedAgent([says(tokens(70_000))], { model: "claude-haiku-5-5", maxBudgetUsd: 0.03 });
    expect(await agent.run(tokens(40_000))).toMatchObject(CAPPED);
    expectWellUsed(model.bill.costUsd, 0.03);
  });

  test("does not count on a cache that has expired", async () => {
    const clock = fakeClock({ skipWaits: true });
    const tools = reading(() => clock.sleep(6 * MINUTE));
    const { agent, model } = scriptedAgent(working(10), { maxBudgetUsd: 0.25, tools }, { clock });
    expect(await agent.run(tokens(60_000))).toMatchObject({ ...CAPPED, turns: 1 });
    expect(model.bill.costUsd).toBeLessThan(0.25);
  });

  test("does not count on a cache that has missed before", async () => {
    const usage = { cache_read_input_tokens: 0, cache_creation_input_tokens: 60_000 };
    const { agent, model } = scriptedAgent(() => together(callsTool("read"), { usage }), {
      maxBudgetUsd: 0.4,
      tools: reading("ok"),
    });
    expect(await agent.run(tokens(60_000))).toMatchObject({ ...CAPPED, turns: 2 });
    expect(model.bill.costUsd).toBeLessThan(0.4);
  });

  test("does not count on the cache of another model", async () => {
    const script = [callsTool("read"), fault.overloaded(), fault.overloaded(), fault.overloaded()];
    const options = { maxBudgetUsd: 0.4, fallbackModel: "claude-opus-5-6", tools: reading("ok") };
    const { agent, model } = scriptedAgent(script, options);
    expect(await agent.run(tokens(60_000))).toMatchObject(CAPPED);
    model.assertDrained();
  });

  test("sends nothing when the prompt alone is too dear", async () => {
    const { agent, model } = scriptedAgent([], { maxBudgetUsd: 0.01 });
    const message = expect.stringContaining("$0 of its cap of $0.01");
    expect(await agent.run(tokens(10_000))).toMatchObject({ ...CAPPED, costUsd: 0, message });
    model.assertDrained();
  });

  test("a reply that it cuts off is kept, and never escalates", async () => {
    const { agent, model, eventsOf } = scriptedAgent([says(tokens(50_000))], { maxBudgetUsd: 0.1 });
    expect(await agent.run("Write")).toMatchObject({ ...CAPPED, text: expect.stringMatching(/^word word/) });
    expect(eventsOf("continued")).toEqual([]);
    expectWellUsed(model.bill.costUsd, 0.1);
  });

  test.each([
    [1, "max_output_tokens_recovery"],
    [3, "max_output_tokens_escalate"],
  ])("with $%d, a reply that fills 64K tokens leads to %s", async (maxBudgetUsd, reason) => {
    const { agent, eventsOf } = scriptedAgent([says(tokens(70_000)), says("End")], { maxBudgetUsd });
    expect((await agent.run("Write")).status).toBe("completed");
    expect(eventsOf("continued")).toMatchObject([{ reason }]);
  });

  test("counts the input of failed attempts", async () => {
    const models = { "claude-sonnet-5-6": { promptCaching: false } };
    const { agent, model } = scriptedAgent(() => fault.endsEarly(), { maxBudgetUsd: 0.1, models });
    expect(await agent.run(tokens(7000))).toMatchObject(CAPPED);
    expectWellUsed(model.bill.costUsd, 0.1);
  });

  test.each(["text", "thinking"])("counts the %s of a broken stream, which is never reported", async (type) => {
    const clock = fakeClock({ skipWaits: true });
    async function* callModel() {
      yield { type: "message_start", message: { content: [], usage: { input_tokens: 10 } } };
      yield { type: "content_block_start", index: 0, content_block: { type } };
      if (type === "thinking") await clock.sleep(40_000);
      else yield { type: "content_block_delta", index: 0, delta: { type: "text_delta", text: tokens(4000) } };
    }
    const { agent, eventsOf } = testAgent({ maxBudgetUsd: 0.1, deps: { callModel, clock } });
    expect(await agent.run("Write")).toMatchObject(CAPPED);
    expect(eventsOf("request_started")).toHaveLength(3);
  });

  test("error responses cost nothing", async () => {
    const { agent, model } = scriptedAgent([...Array(9).fill(fault.overloaded()), says("Done")], {
      maxBudgetUsd: 0.05,
    });
    expect((await agent.run(tokens(10_000))).status).toBe("completed");
    expect(model.requests.at(-1).maxOutputTokens).toBe(model.requests[0].maxOutputTokens);
  });

  test("counts side requests, and what a tool records", async () => {
    const tools = reading(async (_, { run }) => {
      await askModel(run, { purpose: "classifier", model: "sonnet", system: "Judge.", prompt: "This" });
      await run.append({ type: "usage_recorded", purpose: "ocr", model: "other", ...NO_CHARGE, costUsd: 0.005 });
    });
    const script = ({ purpose }) => (purpose === "turn" ? callsTool("read") : says(tokens(900)));
    const result = await scriptedAgent(script, { maxBudgetUsd: 0.3, tools }).agent.run("Work");
    expect(result.costBreakdown.classifier).toBeGreaterThan(0.1);
    expectWellUsed(result.costUsd, 0.3);
  });

  test("holds across a pause and another process, and starts afresh with the next run", async () => {
    const store = memoryStore();
    const tools = [...reading("ok"), simpleTool("pay", () => "ok", { isDestructive: true })];
    const boot = (script) => scriptedAgent(script, { store, tools, maxBudgetUsd: 0.2 });
    const first = boot([
      fault.endsEarly({ after: says(tokens(2000)) }),
      together(says(tokens(8000)), callsTool("pay")),
    ]);
    const paused = await first.agent.session({ id: "s" }).run("Work");

    const second = boot(() => says(tokens(50_000)));
    const session = second.agent.session({ id: "s" });
    await session.respond(paused.approvals[0].id, { behavior: "allow" });
    const resumed = await session.resume();
    expect(resumed).toMatchObject(CAPPED);
    expectWellUsed(resumed.costUsd + 0.02, 0.2);
    expectWellUsed((await session.run("More")).costUsd, 0.2);
  });

  test("COST-3 three children share the cap, one is cancelled, and none is counted twice", async () => {
    const cancel = new AbortController();
    const children = [];
    const team = simpleTool("team", async (_, { run }) => {
      const started = [runChild(run, "a"), runChild(run, "b"), runChild(run, "c", cancel.signal)];
      children.push(...(await Promise.all(started)));
    });
    const script = ({ request }) => {
      const prompt = promptOf(request);
      if (prompt.includes("Lead")) return request.messages.length === 1 ? callsTool("team") : working(1000)();
      if (prompt.includes('"c"') && request.messages.length > 3) cancel.abort();
      return request.messages.length > 15 ? says("Done") : working(2000)();
    };
    const { agent, model } = scriptedAgent(script, { maxBudgetUsd: 1, tools: [team, ...reading("ok")] });
    const result = await agent.run("Lead");
    expect(children.map(({ status }) => status)).toEqual(["completed", "completed", "aborted"]);
    expect(result).toMatchObject(CAPPED);
    expect(Object.keys(result.costBreakdown).sort()).toEqual(["a", "b", "c", "turn"]);
    expectWellUsed(model.bill.costUsd, 1);
  });

  test("COST-3 children that never finish all stop at the cap", async () => {
    const team = simpleTool("team", async (_, { run }) => {
      const results = await Promise.all(["a", "b", "c"].map((name) => runChild(run, name)));
      expect(results).toMatchObject([CAPPED, CAPPED, CAPPED]);
    });
    const script = ({ request }) => (promptOf(request).includes("Lead") ? callsTool("team") : working(2000)());
    const { agent, model, eventsOf } = scriptedAgent(script, { maxBudgetUsd: 2, tools: [team, ...reading("ok")] });
    expect(await agent.run("Lead")).toMatchObject(CAPPED);
    expect(eventsOf("tool_finished")[0].isError).toBe(false);
    expectWellUsed(model.bill.costUsd, 2);
  });

  test("a request waits for a reservation instead of shrinking, and the wait is no stall", async () => {
    const question = { purpose: "aside", model: "sonnet", system: "Hm.", prompt: "Hm?", maxOutputTokens: 60_000 };
    const tools = reading((_, { run }) =>
      Promise.all([askModel(run, question), askModel(run, question)]).then(() => "ok"),
    );
    const slow = together(...Array(10).fill(says("a")), { blockDelayMs: 20_000 });
    const { agent, model, eventsOf } = scriptedAgent([callsTool("read"), slow, slow, says("Done")], {
      maxBudgetUsd: 1,
      tools,
    });
    await agent.run("Work");
    expect(model.requests.map(({ maxOutputTokens }) => maxOutputTokens)).toEqual([64_000, 60_000, 60_000, 64_000]);
    const [first, second] = eventsOf("usage_recorded");
    expect([second.at - first.at, eventsOf("warning")]).toEqual([200_000, []]);
  });

  test.each([
    [100, 2],
    [50_000, 1],
  ])("covers memory upkeep after a run that reports %d output tokens", async (output_tokens, requests) => {
    const reply = together(says("Noted."), { usage: { output_tokens } });
    const script = ({ purpose }) => (purpose === "turn" ? reply : says('{"save":[],"forget":[]}'));
    const options = { maxBudgetUsd: 0.5, cwd: tempFolder(), memory: { dir: tempFolder() } };
    const { agent, model } = scriptedAgent(script, options);
    expect((await agent.run("I prefer tabs to spaces in every file of this project.")).status).toBe("completed");
    await agent.close();
    expect(model.requests).toHaveLength(requests);
  });

  test("is refused with an unpriced model", async () => {
    for (const options of [{ model: "local" }, { fallbackModel: "local" }]) {
      expect(() => testAgent({ ...options, maxBudgetUsd: 1 })).toThrow(/needs the prices of local/);
    }
    const tools = reading(async (_, { run }) => {
      return (await askModel(run, { purpose: "aside", system: "Hm.", prompt: "Hm?" })).failure.message;
    });
    const options = { maxBudgetUsd: 1, tools, modelAliases: { haiku: "local" } };
    const { agent, eventsOf } = scriptedAgent([callsTool("read"), says("Done")], options);
    await agent.run("Work");
    expect(eventsOf("tool_finished")[0].content).toContain("local has no prices");
  });

  test("lets a free model run", async () => {
    const models = { local: { prices: { input: 0, output: 0 } } };
    const { agent } = scriptedAgent([fault.truncated("Do"), says("ne")], {
      model: "local",
      models,
      maxBudgetUsd: 0.01,
    });
    expect((await agent.run("Hi")).text).toBe("Done");
  });
});

describe("tokenBudget", () => {
  const replies = (...counts) => counts.map((output_tokens) => together(says("More"), { usage: { output_tokens } }));

  test.each([
    ["at 90% of the target", [3000, 3000, 2999, 1]],
    ["after three meagre continuations", [100, 499, 499, 499]],
    ["only when the meagre ones come in a row", [100, 10, 10, 500, 10, 10, 10]],
  ])("stops nudging %s", async (_, counts) => {
    const { agent, model, eventsOf } = scriptedAgent(replies(...counts, ...counts), { tokenBudget: 10_000 });
    const session = agent.session();
    expect(await session.run("Work")).toMatchObject({ status: "completed", turns: counts.length });
    const reasons = eventsOf("continued").map(({ reason }) => reason);
    expect(reasons).toEqual(Array(counts.length - 1).fill("token_budget_continuation"));
    expect(JSON.stringify(model.requests[1].messages.at(-1))).toContain(`${counts[0]} of the 10000`);
    await session.run("Again");
    model.assertDrained();
  });

  test("never applies to a child", async () => {
    const tools = reading(async (_, { run }) => `${(await runChild(run, "child")).turns} turn`);
    const { agent, eventsOf } = scriptedAgent([callsTool("read"), ...replies(10, 9000)], {
      tokenBudget: 10_000,
      tools,
    });
    await agent.run("Work");
    expect(eventsOf("tool_finished")[0].content).toBe("1 turn");
  });
});

describe("a call that keeps failing", () => {
  const STUCK = { status: "limit_reached", reason: "repeated_failure" };
  const fail = (message = "No such thing") => Promise.reject(new Error(message));
  const cycling =
    (...names) =>
    ({ index }) =>
      index < 20 ? callsTool(names[index % names.length]) : says("Done");
  const reminders = (request) => JSON.stringify(request.messages).match(/failed the same way/g)?.length ?? 0;

  test("gets one reminder after three times, and ends the run after six", async () => {
    const call = vi.fn(() => fail());
    const { agent, model } = scriptedAgent(cycling("read"), { tools: reading(call) });
    const session = agent.session();
    expect(await session.run("Go")).toMatchObject({ ...STUCK, message: expect.stringContaining("read call") });
    expect(model.requests.map(reminders)).toEqual([0, 0, 0, 1, 1, 1]);
    expect(await session.run("Try again")).toMatchObject({ ...STUCK, turns: 6 });
    expect(call).toHaveBeenCalledTimes(12);
  });

  test.each([
    ["another that fails", simpleTool("other", () => fail())],
    ["the same read", simpleTool("other", () => "Unchanged", { isReadOnly: true })],
  ])("is noticed when it alternates with %s", async (_, other) => {
    const { agent } = scriptedAgent(cycling("read", "other"), { tools: [...reading(() => fail()), other] });
    expect(await agent.run("Go")).toMatchObject(STUCK);
  });

  test("counts once for each reply", async () => {
    const script = [together(...Array(8).fill(callsTool("read"))), says("Done")];
    const { agent } = scriptedAgent(script, { tools: reading(() => fail()) });
    expect((await agent.run("Go")).status).toBe("completed");
  });

  test.each([
    ["polling that succeeds", ["read"], () => "Pending"],
    ["an error that changes", ["read"], (_, { toolUseId }) => fail(toolUseId)],
    ["a poll that waits", ["read"], (_, { run }) => run.deps.clock.sleep(5000).then(() => fail())],
    ["a poll with a wait between", ["read", "sleep"], () => fail()],
    ["a test with edits between", ["read", "edit"], () => fail()],
  ])("is not confused with %s", async (_, names, call) => {
    const sleep = simpleTool("sleep", (_input, { run }) => run.deps.clock.sleep(5000), { isReadOnly: true });
    const tools = [...reading(call), sleep, simpleTool("edit", () => "Edited")];
    const { agent, model } = scriptedAgent(cycling(...names), { tools });
    expect((await agent.run("Go")).status).toBe("completed");
    expect(reminders(model.requests.at(-1))).toBe(0);
  });

  test.each([
    [2, { ...STUCK, turns: 2 }],
    [Infinity, { status: "completed" }],
  ])("follows maxRepeatedFailures: %d", async (maxRepeatedFailures, expected) => {
    const { agent } = scriptedAgent(cycling("read"), { tools: reading(() => fail()), maxRepeatedFailures });
    expect(await agent.run("Go")).toMatchObject(expected);
  });
});
