import { memoryStore } from "halyard";
import { beforeRun, milestone, on, pinnedKey, sessionNotes } from "halyard/core";
import { callsTool, fakeClock, fault, says, thinks, together } from "halyard/testing";
import { describe, expect, test } from "vitest";
import {
  page,
  read,
  reads,
  readsAloud,
  SUMMARIES_ALONE,
  summariesOf,
  textIn,
  thoughtsIn,
  turnsOf,
  withFacts,
  working,
  write,
  writes,
} from "./support/context.js";
import { httpAgent, resultsIn, scriptedAgent, simpleTool } from "./support/index.js";

const small = { tools: [read, write], compaction: { triggerTokens: 20_000, keepRecentTokens: 3000 } };
const summarising = { ...small, compaction: { ...small.compaction, levels: SUMMARIES_ALONE } };
const extension = (...handlers) => ({ extensions: [{ name: "test", handlers }] });
const levelsOf = (eventsOf) => eventsOf("compacted").map(({ level }) => level);
const warningsOf = (eventsOf) => eventsOf("warning").map(({ code }) => code);

/** What ReadResult gives the model in a later run, in another agent. */
async function readBack(store, input) {
  const { agent, model } = scriptedAgent([callsTool("ReadResult", input), says("Ok")], { tools: small.tools, store });
  await agent.session({ id: "s" }).run("Look it up");
  return resultsIn(model.requests[1]).at(-1).content;
}
const handleIn = (request) => /history-\d+-\d+/.exec(textIn(request))[0];

describe("the cheap levels", () => {
  test("snip drops old reads, keeps the user's words and the tail, and leaves a handle", async () => {
    const store = memoryStore();
    const { agent, model, eventsOf } = scriptedAgent(working(20, reads), { ...small, store });
    await agent.session({ id: "s" }).run("Keep this");
    const last = model.requests.at(-1);
    expect(levelsOf(eventsOf)).toEqual(["snip"]);
    expect(last.messages[0].content[0].text).toBe("Keep this");
    expect(resultsIn(last).map(({ content }) => content)).toEqual([17, 18, 19, 20].map((n) => page(n)));
    expect(JSON.stringify(eventsOf("compacted")).length).toBeLessThan(800);
    expect(await readBack(store, { handle: handleIn(last), pattern: "page 3 " })).toContain("page 3 lorem");
  });

  test("COST-1: results are pruned in rare, reported batches, and nothing changes between them", async () => {
    const { agent, model, eventsOf } = scriptedAgent(working(100, readsAloud), {
      ...small,
      ...withFacts({ contextEditing: false }),
    });
    await agent.run("Go");
    const turns = turnsOf(model);
    const edits = turns
      .slice(1)
      .filter((request, at) => turns[at].messages.some((message, index) => message !== request.messages[index]));
    expect(edits.length).toBeGreaterThan(3);
    expect(edits.length).toBeLessThan(9);
    expect(eventsOf("compacted").filter(({ tailMessages }) => tailMessages !== undefined)).toHaveLength(edits.length);
    expect(eventsOf("cache_break").map(({ cause }) => cause)).toEqual(edits.map(() => "compaction"));
    expect(resultsIn(edits[0])[0].content).toBe('[Cleared. ReadResult has it under handle "result-call_1".]');
  });

  test("the server clears results where it can, so thinking stays and later turns read the cache", async () => {
    const store = memoryStore();
    const { agent, api, eventsOf } = await httpAgent(working(24, readsAloud), { ...small, store });
    await agent.session({ id: "s" }).run("Go");
    const last = api.requests.at(-1);
    expect(api.rejections).toEqual([]);
    expect(api.headers.at(-1)["anthropic-beta"]).toBe("context-management-2025-06-27");
    expect([thoughtsIn(last).length, resultsIn(last)[0].content]).toEqual([24, page(1)]);
    expect(eventsOf("message").at(-1).contextTokens).toBeLessThan(12_000);
    expect([levelsOf(eventsOf), eventsOf("cache_break").length]).toEqual([["micro_compact"], 1]);
    expect(await readBack(store, { handle: "result-call_2" })).toContain(page(2));
  });

  test("clearing again never overwrites the whole of a result with its preview", async () => {
    const store = memoryStore();
    const long = simpleTool("read", ({ n }) => page(n, 60_000), { isReadOnly: true });
    const { agent, eventsOf } = scriptedAgent(working(60, readsAloud), { ...small, tools: [long], store });
    await agent.session({ id: "s" }).run("Go");
    expect(levelsOf(eventsOf)).toContain("micro_compact");
    expect(await store.getBlob({ tenant: "", id: "s" }, "result-call_1")).toBe(page(1, 60_000));
  });

  test("collapse folds what cannot be fetched again, and can be undone after a restart", async () => {
    const store = memoryStore();
    const { agent, model, eventsOf } = scriptedAgent(working(20, writes), { ...small, store });
    await agent.session({ id: "s" }).run("Go");
    expect(levelsOf(eventsOf)).toEqual(["collapse"]);
    expect(textIn(model.requests.at(-1))).not.toContain(page(1));

    const later = scriptedAgent([together(thinks("Hm"), says("Ok"))], { tools: small.tools, store });
    const session = later.agent.session({ id: "s" });
    await session.undoCollapse();
    await session.run("More");
    expect(resultsIn(later.model.requests[0]).map(({ content }) => content)).toEqual(
      Array.from({ length: 20 }, (_, n) => page(n + 1)),
    );
  });

  test("a skill that a collapse takes out of view is restated", async () => {
    const skill = simpleTool("skill", (_, { state }) => {
      state.set(pinnedKey("skill"), page("skill"));
      return page("skill");
    });
    const { agent, model } = scriptedAgent(
      working(20, (n) => (n === 1 ? callsTool("skill") : writes(n))),
      { ...small, tools: [skill, write] },
    );
    await agent.run("Go");
    for (const request of model.requests.slice(1)) expect(textIn(request).split(page("skill"))).toHaveLength(2);
  });

  test("above half the trigger, it runs once the cache has expired and not before", async () => {
    const clock = fakeClock();
    const { agent, eventsOf } = scriptedAgent(working(12, reads), small, { clock });
    const session = agent.session();
    await session.run("Go");
    await clock.advance(4 * 60_000);
    await session.run("Soon");
    expect(eventsOf("compacted")).toEqual([]);
    for (const prompt of ["Late", "Late again"]) {
      await clock.advance(6 * 60_000);
      await session.run(prompt);
    }
    expect(eventsOf("compacted")).toMatchObject([{ level: "snip", trigger: "idle" }]);
  });

  test("a host's level takes the place of the built-in one, and its stale thinking is settled", async () => {
    const snip = ({ tailStart }) => [{ type: "cut", from: 3, to: tailStart }];
    const { agent, model } = scriptedAgent(working(20, writes), {
      ...small,
      compaction: { ...small.compaction, levels: { snip } },
    });
    await agent.run("Go");
    expect(resultsIn(model.requests.at(-1)).map(({ tool_use_id }) => tool_use_id)).toEqual(
      [1, 17, 18, 19, 20].map((n) => `call_${n}`),
    );
  });
});

describe("summaries", () => {
  test("a signed summary keeps the tail's thinking, and reads its input from the cache", async () => {
    const { agent, api, eventsOf } = await httpAgent(working(19, writes), summarising);
    await agent.run("Go");
    const last = api.requests.at(-1);
    expect(api.rejections).toEqual([]);
    expect(last.messages[0].content).toMatchObject([{ type: "compaction", content: "SUMMARY", cache_control: {} }]);
    expect(thoughtsIn(last).map(({ thinking }) => thinking)).toEqual(["About 17", "About 18", "About 19"]);
    expect(eventsOf("usage_recorded")).toMatchObject([
      { purpose: "summary", usage: { inputTokens: 0, cacheWriteTokens: 0 } },
    ]);
  });

  test("without signed compaction, our own request extends the cached history though cheaper levels were tried", async () => {
    const talks = (n) => together(thinks("Hm"), says(page(n)), callsTool("read", { n, chars: 1000 }));
    const compaction = { ...small.compaction, levels: { collapse: false } };
    const { agent, model, eventsOf } = scriptedAgent(working(16, talks), {
      ...small,
      compaction,
      ...withFacts({ signedCompaction: false }),
    });
    await agent.run("Go");
    expect(levelsOf(eventsOf)).toEqual(["summary"]);
    expect(eventsOf("usage_recorded")[0].usage.cacheReadTokens).toBeGreaterThan(18_000);
    expect(model.requests.at(-1).messages[0].content[0].text).toContain("SUMMARY");
  });

  test("a gateway that drops the compaction parameter is asked in words", async () => {
    const callModel = ({ messages }) => ({
      content: /Write a summary/.test(JSON.stringify(messages)) ? "SUMMARY" : "Chat",
    });
    const { agent } = scriptedAgent([], { deps: { callModel } });
    const { session } = await agent.run("Go");
    await session.compact();
    expect((await session.messages())[0].content[0].text).toBe("<summary>\nSUMMARY\n</summary>");
  });

  test.each([true, false])(
    "CTX-3: instructions, pinned text and the request survive three summaries (signed: %s)",
    async (signedCompaction) => {
      const state = { [pinnedKey("todos")]: "TODO: ship it", [pinnedKey("skill")]: "SKILL: use tabs" };
      const { agent, model } = scriptedAgent(working(55, writes), {
        ...summarising,
        ...withFacts({ signedCompaction }),
        systemPrompt: [{ name: "instructions", placement: "reminder", render: () => "RULE: no force push" }],
        ...extension(on(beforeRun, () => [{ type: "state_changed", state }])),
      });
      await agent.run("REQUEST: fix the build");
      expect(summariesOf(model)).toHaveLength(3);
      for (const request of turnsOf(model).filter((turn) => textIn(turn).includes("SUMMARY"))) {
        for (const text of [...Object.values(state), "RULE: no force push", "REQUEST: fix the build"])
          expect(textIn(request)).toContain(text);
      }
    },
  );

  test("CTX-4: a parallel batch is kept or summarised whole, and a resume rebuilds the same context", async () => {
    const store = memoryStore();
    const batch = (n) => together(thinks("Hm"), ...[0, 1, 2, 3].map((k) => callsTool("write", { n: n * 10 + k })));
    const { agent, model, eventsOf } = scriptedAgent(working(6, batch), { ...summarising, store });
    await agent.session({ id: "s" }).run("Go");
    expect(levelsOf(eventsOf)).toEqual(["summary"]);
    expect(resultsIn(model.requests.at(-1))).toHaveLength(8);
    const resumed = scriptedAgent([says("Ok")], { ...summarising, store });
    await resumed.agent.session({ id: "s" }).run("More");
    expect(resumed.model.requests[0].messages.slice(0, -2)).toEqual(model.requests.at(-1).messages);
    expect(await readBack(store, { handle: handleIn(model.requests.at(-1)), pattern: "page 12 " })).toContain(
      "page 12 lorem",
    );
  });

  test("CTX-1: after a switch to a smaller model, every summary request fits its window", async () => {
    const store = memoryStore();
    const talks = (n) => together(says(page(n, 12_000)), callsTool("write", { n }));
    await scriptedAgent(working(20, talks), { tools: [write], store })
      .agent.session({ id: "s" })
      .run("Go");
    const { agent, model } = scriptedAgent(working(0, talks), {
      tools: [write],
      store,
      model: "tiny",
      models: { tiny: { contextWindow: 30_000 } },
      compaction: { levels: SUMMARIES_ALONE },
    });
    expect((await agent.session({ id: "s" }).run("More")).text).toBe("Done");
    const asked = summariesOf(model).map(textIn);
    expect(asked.length).toBeGreaterThan(2);
    expect([asked[0].includes("page 1 "), asked.at(-1).includes("page 20 "), asked.at(-1).includes("SUMMARY")]).toEqual(
      [true, true, true],
    );
  });

  test.each([
    ["blank", () => says(" ")],
    ["cut off", () => fault.truncated("Half a summ")],
    ["failed", () => fault.unauthorized()],
  ])("CTX-1: a %s summary leaves history intact, and three trip the breaker", async (_, summary) => {
    const { agent, model, eventsOf } = scriptedAgent(working(30, writes, summary), {
      ...summarising,
      retry: { maxAttempts: 1 },
    });
    const { session } = await agent.run("Go");
    expect(resultsIn(model.requests.at(-1))).toHaveLength(30);
    expect(warningsOf(eventsOf)).toEqual([...Array(3).fill("compaction_failed"), "compaction_stopped"]);
    await expect(session.compact()).rejects.toThrow(/History is unchanged/);
    expect(eventsOf("compacted")).toEqual([]);
  });

  test("CTX-2: usage from before a compaction does not cause another", async () => {
    const script = [together(says(page(1)), { usage: { input_tokens: 900_000 } }), says("SUMMARY"), says("Ok")];
    const { agent, model } = scriptedAgent(script);
    const { session } = await agent.run("Go");
    const { tokensBefore, tokensAfter } = await session.compact();
    expect([tokensBefore > 900_000, tokensAfter < 1000]).toEqual([true, true]);
    await session.run("More");
    model.assertDrained();
  });

  test("CTX-2: instructions that alone pass the trigger stop the summaries, with an explanation", async () => {
    const { agent, model, eventsOf } = scriptedAgent(working(10, writes), {
      ...summarising,
      systemPrompt: page(0, 100_000),
    });
    await agent.run("Go");
    expect(summariesOf(model)).toEqual([]);
    expect(eventsOf("warning")[0]).toMatchObject({
      code: "compaction_stopped",
      message: expect.stringContaining("alone take"),
    });
  });

  test("CTX-5: 60,000 Chinese characters are noticed before the request is sent", async () => {
    const chinese = simpleTool("chinese", () => "汉".repeat(60_000), { maxResultSizeChars: Infinity });
    const { agent, model, eventsOf } = scriptedAgent(
      working(5, (n) => (n < 5 ? callsTool("write", { n, chars: 46_000 }) : callsTool("chinese"))),
      { tools: [write, chinese], ...withFacts({ contextWindow: 100_000 }) },
    );
    await agent.run("Go");
    expect(eventsOf("compacted")[0].tokensBefore).toBeGreaterThan(110_000);
    expect(resultsIn(model.requests.at(-1)).at(-1).content).toHaveLength(60_000);
  });

  test("one result that is larger than the window is shortened to a handle", async () => {
    const { agent, model } = scriptedAgent(
      working(1, () => callsTool("read", { n: 1, chars: 500_000 })),
      { tools: [read], ...withFacts({ contextWindow: 100_000 }) },
    );
    await agent.run("Go");
    expect(resultsIn(model.requests.at(-1))[0].content).toMatch(/^page 1 .*\n\[The rest is left out. ReadResult/);
  });

  test("session notes take the place of a model call, and what they do not cover stays", async () => {
    const notes = on(sessionNotes, ({ view }) => ({
      text: "NOTES",
      coversSeq: view.transcript.stampOf(view.messages[27]).seq,
    }));
    const { agent, model, eventsOf } = scriptedAgent(working(18, writes), { ...summarising, ...extension(notes) });
    await agent.run("Go");
    expect([levelsOf(eventsOf), summariesOf(model)]).toEqual([["session_notes"], []]);
    expect(resultsIn(model.requests.at(-1))[0].content).toBe(page(14));
  });

  test("session.compact passes on instructions and what PreCompact adds, and PostCompact hears the summary", async () => {
    const seen = [];
    const hook = on(milestone, ({ name, fields }) => {
      if (name.endsWith("Compact")) seen.push([name, fields]);
      return name === "PreCompact" ? { context: ["Ticket 77"] } : undefined;
    });
    const { agent, model } = scriptedAgent(working(0, reads), extension(hook));
    const { session } = await agent.run("Go");
    await session.compact("Keep the dates");
    await session.run("More");
    expect(summariesOf(model)[0].compaction.instructions).toMatch(/Keep the dates\nTicket 77$/);
    expect(textIn(model.requests.at(-1))).toContain("Ticket 77");
    expect(seen).toEqual([
      ["PreCompact", { trigger: "manual", custom_instructions: "Keep the dates" }],
      ["PostCompact", { trigger: "manual", compact_summary: "SUMMARY" }],
    ]);
  });

  test("a session that waits for an approval can be compacted, and then goes on", async () => {
    const risky = simpleTool("risky", () => "ran", { isDestructive: true });
    const { agent, model } = scriptedAgent(
      working(3, (n) => (n < 3 ? writes(n) : together(thinks("Hm"), callsTool("risky")))),
      {
        tools: [write, risky],
        compaction: { keepRecentTokens: 0 },
      },
    );
    const { session, approvals } = await agent.run("Go");
    await session.compact();
    await session.respond(approvals[0].id, { behavior: "allow" });
    expect((await session.resume()).text).toBe("Done");
    expect(resultsIn(model.requests.at(-1)).map(({ content }) => content)).toEqual(["ran"]);
  });

  test("a model without signed compaction gets an earlier signed summary as text", async () => {
    const store = memoryStore();
    await scriptedAgent(working(19, writes), { ...summarising, store })
      .agent.session({ id: "s" })
      .run("Go");
    const { agent, model } = scriptedAgent([says("Ok")], { tools: small.tools, store, model: "claude-haiku-4-5" });
    await agent.session({ id: "s" }).run("More");
    expect(model.requests[0].messages[0]).toMatchObject({
      role: "user",
      content: [{ text: expect.stringContaining("SUMMARY") }],
    });
  });
});

describe("an overflow", () => {
  const overflowing = (times) => working(8 + times, (n) => (n <= 8 ? writes(n) : fault.promptTooLong()));
  const retriesOf = (eventsOf) => eventsOf("continued").flatMap(({ reason }) => (reason === "next_turn" ? [] : reason));

  test("first drains collapses, then summarises", async () => {
    const { agent, eventsOf } = scriptedAgent(overflowing(2), { tools: [write] });
    expect((await agent.run("Go")).text).toBe("Done");
    expect(retriesOf(eventsOf)).toEqual(["collapse_drain_retry", "reactive_compact_retry"]);
  });

  test("then fails clearly", async () => {
    const { agent } = scriptedAgent(overflowing(3), { tools: [write] });
    await expect(agent.run("Go")).rejects.toMatchObject({
      code: "context_overflow",
      message: expect.stringContaining("still too long after a summary"),
    });
  });

  test("teaches the session a window that is smaller than the table's", async () => {
    const { agent, model } = scriptedAgent(
      working(100, writes),
      { tools: [write] },
      { ...withFacts({ contextWindow: 40_000 }), expectRejections: true },
    );
    await agent.run("Go");
    expect(model.rejections).toHaveLength(1);
  });

  test("is final with compaction off", async () => {
    const { agent, eventsOf } = scriptedAgent(overflowing(1), { tools: [write], compaction: false });
    await expect(agent.run("Go")).rejects.toMatchObject({ code: "context_overflow" });
    expect(eventsOf("compacted")).toEqual([]);
  });
});

test.each([1, 2, 3, 4, 5, 6])(
  "a mixed session is never refused, and folds to the same view again (seed %i)",
  async (seed) => {
    let state = seed;
    const pick = (count) => {
      state = (Math.imul(state, 1_664_525) + 1_013_904_223) >>> 0;
      return (state >>> 12) % count;
    };
    const call = () =>
      callsTool(pick(seed + 1) === 0 ? "write" : "read", { n: pick(6), chars: [100, 2000, 9000][pick(3)] });
    const script = ({ purpose }) => {
      if (purpose === "summary") return says("SUMMARY");
      if (pick(12) === 0) return together(thinks("Enough"), says("Done"));
      return together(
        thinks("Hm"),
        pick(seed) > 0 ? says(page("talk", 300)) : {},
        ...Array.from({ length: 1 + pick(3) }, call),
      );
    };
    const facts = withFacts({ contextWindow: 30_000, signedCompaction: seed % 2 === 0 });
    const options = { ...facts, tools: [read, write], store: memoryStore() };
    const { agent, model, eventsOf } = scriptedAgent(script, options);
    const session = agent.session({ id: "s" });
    for (let run = 0; run < 25; run++) await session.run(`Request ${run}.`);
    expect(eventsOf("compacted").length).toBeGreaterThan(10);
    expect(warningsOf(eventsOf)).toEqual([]);
    expect(textIn(model.requests.at(-1))).toMatch(/Request 0\..*Request 24\./);
    expect((await scriptedAgent([], options).agent.session({ id: "s" }).messages()).slice(0, -1)).toEqual(
      model.requests.at(-1).messages,
    );
    for (const request of turnsOf(model)) {
      const results = resultsIn(request);
      const referred = /^Unchanged: .* call (\S+),/.exec(results.at(-1)?.content)?.[1];
      if (referred) expect(results.find(({ tool_use_id }) => tool_use_id === referred).content).toMatch(/^page/);
    }
  },
);
