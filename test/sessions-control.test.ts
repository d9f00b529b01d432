import { memoryStore } from "halyard";
import { afterRun, input, on, prepare, reminder } from "halyard/core";
import { fileStore } from "halyard/file-store";
import { postgresStore } from "halyard/postgres";
import { callsTool, says } from "halyard/testing";
import { describe, expect, test, vi } from "vitest";
import { z } from "zod";
import { resultsIn, scriptedAgent, simpleTool, tempFolder, testAgent } from "./support/index.js";
import { collect, gate, logOf, obedient, occurrences } from "./support/sessions.js";
import { postgresUrl, testPool, testSchema } from "./support/stores.js";

const extension = (...handlers) => ({ name: "test", handlers });
const risky = (call = () => "Did it") => simpleTool("risky", call, { isDestructive: true });
const script = obedient({ wait: callsTool("wait"), risky: callsTool("risky") });
const both = (options, open) => [0, 1].map(() => scriptedAgent(script, { ...options, store: open() }));
const setups = {
  "one agent": (options) => Array(2).fill(scriptedAgent(script, options)),
  "two agents, in memory": (options, store = memoryStore()) => both(options, () => store),
  "two agents, on disk": (options, folder = tempFolder()) => both(options, () => fileStore(folder)),
  ...(postgresUrl && {
    "two agents, on PostgreSQL": (options, schema = testSchema()) =>
      both(options, () => postgresStore(testPool(), { schema })),
  }),
};

describe.each(Object.entries(setups))("%s", (_, boot) => {
  function pair(options = {}) {
    const [a, b] = boot(options);
    const requests = () => [...new Set([...a.model.requests, ...b.model.requests])];
    return { a, b, requests, here: a.agent.session({ id: "s" }), there: b.agent.session({ id: "s" }) };
  }

  test("LOOP-4: a steer during a tool is delivered once, in the next request, after the results", async () => {
    const { tool, entered, open } = gate();
    const { here, there, requests } = pair({ tools: [tool] });
    const run = await here.start("wait");
    await entered;
    await there.steer("Use metric", { by: "ann" });
    open();
    expect((await run.result).text).toBe("Re: Use metric");
    expect(requests()[1].messages.at(-1).content).toMatchObject([{ content: "Opened" }, { text: "Use metric" }]);
    await there.run("More");
    expect(requests()).toHaveLength(3);
    expect(occurrences(await here.messages(), '"Use metric"')).toBe(1);
  });

  test("LOOP-4: a steer while the request is being prepared is in that request", async () => {
    let steer;
    const { here, there, requests } = pair({ extensions: [extension(on(prepare, () => steer()))] });
    steer = () => there.steer("Also this");
    await here.run("Go");
    expect(requests().map(({ messages }) => messages[0].content.at(-1).text)).toEqual(["Also this"]);
  });

  test("LOOP-4: a steer during compaction is delivered once, in the next request, and not summarised away", async () => {
    const summary = vi.fn(async () => {
      await there.steer("Use metric");
      return "They talked at length.";
    });
    const levels = { snip: false, microCompact: false, collapse: false, summary };
    const { here, there, requests } = pair({ compaction: { triggerTokens: 8000, keepRecentTokens: 500, levels } });
    for (let run = 0; run < 10 && summary.mock.calls.length === 0; run++) await here.run("word ".repeat(1000));
    expect(summary).toHaveBeenCalledTimes(1);
    const after = requests().filter((request) => occurrences(request, "They talked at length.") > 0);
    expect(after.map((request) => occurrences(request, '"Use metric"'))).toEqual([1]);
  });

  test("a steer cancels a tool that allows it", async () => {
    const { tool, entered } = gate({ interruptBehavior: "cancel" });
    const { here, there, requests } = pair({ tools: [tool] });
    const running = here.run("wait");
    await entered;
    await there.steer("Stop that");
    expect((await running).text).toBe("Re: Stop that");
    expect(resultsIn(requests()[1])[0].content).toContain("the user sent a message");
  });

  test("a steer that arrives as the run ends, or after it, starts the next run and is screened once", async () => {
    const late = ["Just too late"];
    const screen = vi.fn(() => undefined);
    const { here, there, requests } = pair({
      extensions: [
        extension(
          on(input, screen),
          on(afterRun, () => (late.length ? there.steer(late.pop()) : undefined)),
        ),
      ],
    });
    await here.run("Go");
    await vi.waitFor(async () => expect((await there.resume()).text).toBe("Re: Just too late"));
    await there.steer("Much too late");
    expect((await there.resume()).text).toBe("Re: Much too late");
    expect([requests().length, screen.mock.calls.length]).toEqual([3, 3]);
    expect(occurrences(await here.messages(), '"Just too late"')).toBe(1);
  });

  test("input handlers can refuse a steer, or add to it", async () => {
    const screen = ({ content }) => (content[0].text === "bad" ? { block: "No" } : { append: [reminder("Extra")] });
    const { here, there } = pair({ tools: [risky()], extensions: [extension(on(input, screen))] });
    const { approvals } = await here.run("risky");
    await expect(there.steer("bad")).rejects.toMatchObject({ code: "prompt_blocked" });
    await there.steer("good");
    expect(await there.respond(approvals[0].id, { behavior: "allow" })).toBe("accepted");
    await here.resume();
    const kept = (await here.messages())[2].content.map((block) => block.text ?? block.content);
    expect(kept).toEqual(["Did it", expect.stringContaining("Extra"), "good"]);
  });

  test("SESS-2: prompts sent while busy run in order, and each caller gets its own result", async () => {
    const { tool, entered, open } = gate();
    const { here, there, requests } = pair({ tools: [tool] });
    const first = here.run("wait");
    await entered;
    const later = [await there.start("1"), await here.start("2"), await there.start("3")];
    const rest = [there.run("4"), there.run("5")];
    expect(requests()).toHaveLength(1);
    open();
    const results = await Promise.all([first, ...later.map(({ result }) => result), ...rest]);
    expect(results.map(({ text }) => text)).toEqual(["Done", "Re: 1", "Re: 2", "Re: 3", "Re: 4", "Re: 5"]);
    const replies = (await here.messages()).flatMap(
      ({ role, content }) => (role === "assistant" && content[0].text) || [],
    );
    expect(replies).toEqual(results.map(({ text }) => text));
    const events = await collect(later[1].events());
    expect([events[0].requestId, events.at(-1).type]).toEqual([later[1].requestId, "run_ended"]);
    expect(occurrences(events, '"run_started"')).toBe(1);
  });

  test("a signal withdraws a queued prompt, and leaves the live run alone", async () => {
    const { tool, entered, open } = gate();
    const { here, there, requests } = pair({ tools: [tool] });
    const first = here.run("wait");
    await entered;
    const controller = new AbortController();
    const queued = await there.start("Never mind", { signal: controller.signal });
    controller.abort();
    expect((await queued.result).status).toBe("aborted");
    open();
    expect((await first).status).toBe("completed");
    await here.run("Next");
    expect(occurrences(requests(), "Never mind")).toBe(0);
  });

  test("abort ends a live run and says who asked; a steer before it waits for the next prompt", async () => {
    const { tool, entered } = gate();
    const { here, there, requests } = pair({ tools: [tool] });
    const running = here.run("wait");
    await entered;
    await there.steer("Held");
    await there.abort({ by: "ann" });
    expect((await logOf(there)).at(-1)).toMatchObject({ type: "run_ended", status: "aborted" });
    expect((await running).status).toBe("aborted");
    expect(await there.audit()).toContainEqual(
      expect.objectContaining({ data: expect.objectContaining({ by: "ann" }) }),
    );
    await there.abort();
    expect((await here.run("Again")).status).toBe("completed");
    expect(requests().map((request) => occurrences(request, "Held"))).toEqual([0, 1]);
  });

  test("abort ends a paused run, and its approvals with it", async () => {
    const call = vi.fn();
    const { here, there } = pair({ tools: [risky(call)] });
    const { approvals } = await here.run("risky");
    await there.abort();
    expect(await here.respond(approvals[0].id, { behavior: "allow" })).toBe("already_resolved");
    expect(await here.resume()).toMatchObject({ status: "aborted", approvals: [] });
    expect(call).not.toHaveBeenCalled();
  });

  test("an abort that arrives as the run pauses ends it", async () => {
    let aborting: Promise<void> | undefined;
    const abortOnce = () => void (aborting ??= there.abort());
    const { here, there } = pair({ tools: [risky()], extensions: [extension(on(afterRun, abortOnce))] });
    await here.run("risky");
    await aborting;
    expect((await here.resume()).status).toBe("aborted");
  });

  test("of many that answer and resume one approval, one is accepted, the tool runs once, and all get the result", async () => {
    const call = vi.fn(() => "Did it");
    const { a, b, here } = pair({ tools: [risky(call)] });
    const { approvals } = await here.run("risky");
    const outcomes = await Promise.all(
      [a, b, a, b, a, b].map(async ({ agent }, at) => {
        const session = agent.session({ id: "s" });
        return [
          await session.respond(approvals[0].id, { behavior: "allow", by: `user${at}` }),
          (await session.resume()).text,
        ];
      }),
    );
    expect(outcomes.toSorted()).toEqual([["accepted", "Done"], ...Array(5).fill(["already_resolved", "Done"])]);
    expect(call).toHaveBeenCalledTimes(1);
    const by = `user${outcomes.findIndex(([outcome]) => outcome === "accepted")}`;
    expect(await logOf(here)).toContainEqual(
      expect.objectContaining({ type: "permission_decided", behavior: "allow", by }),
    );
  });

  test("a repeated requestId is one request: at once, later, and behind another run", async () => {
    const { tool, entered, open } = gate();
    const { here, there, requests } = pair({ tools: [tool] });
    const results = await Promise.all([here, there, here].map((session) => session.run("Go", { requestId: "r" })));
    const busy = here.run("wait");
    await entered;
    results.push(await there.run("Go", { requestId: "r" }));
    const replayed = await collect(there.stream("Go", { requestId: "r" }));
    open();
    await busy;
    results.push(await (await here.start("Go", { requestId: "r" })).result);
    for (const result of results) expect({ ...result }).toEqual({ ...results[0], text: "Re: Go" });
    expect([replayed[0].type, replayed.at(-1).type]).toEqual(["run_started", "run_ended"]);
    expect(requests()).toHaveLength(3);
  });

  test("so it is through agent.run", async () => {
    const { a, b, requests } = pair();
    const results = await Promise.all([a, b, a].map(({ agent }) => agent.run("Go", { requestId: "r" })));
    expect(results.map(({ text }) => text)).toEqual(Array(3).fill("Re: Go"));
    expect(requests()).toHaveLength(1);
  });

  test("events replay and then follow, with no gap or repeat across reconnections", async () => {
    const { here, there } = pair();
    const work = (async () => {
      for (let run = 0; run < 8; run++) await here.run(`${run}`);
    })();
    const seen = [];
    while (occurrences(seen, '"run_ended"') < 8) {
      for await (const event of there.events({ after: seen.at(-1)?.seq })) {
        if (event.seq && (seen.push(event) % 5 === 0 || event.type === "run_ended")) break;
      }
    }
    await work;
    expect(seen).toEqual(await logOf(here));
  });

  test("the permission mode changes in the middle of a run", async () => {
    const { tool, entered, open } = gate();
    const { here, there } = pair({ tools: [tool, risky()] });
    const running = here.run("wait");
    await entered;
    await there.setPermissionMode("dontAsk");
    await there.steer("risky");
    open();
    expect((await running).status).toBe("completed");
    expect(await logOf(here)).toContainEqual(expect.objectContaining({ toolName: "risky", behavior: "deny" }));
  });
});

test("start resolves once the prompt is in the store, and rejects if it is refused", async () => {
  const store = memoryStore();
  const screen = ({ content }) => (content[0].text === "bad" ? { block: "No" } : undefined);
  const { agent } = scriptedAgent(script, { store, extensions: [extension(on(input, screen))] });
  const session = agent.session({ id: "s" });
  await expect(session.start("bad")).rejects.toMatchObject({ code: "prompt_blocked" });
  const run = await session.start("Hello there");
  expect(occurrences(await store.read({ tenant: "", id: "s" }), '"Hello there"')).toBe(1);
  await run.result;
  const events = await collect(run.events());
  expect(events.flatMap((event) => (event.type === "text_delta" ? event.text : [])).join("")).toBe("Re: Hello there");
  expect(events.findLastIndex(({ type }) => type === "text_delta")).toBe(events.length - 3);
  expect(await collect(run.events({ after: events.at(-2).seq }))).toEqual([events.at(-1)]);
});

test("a repeat gives the first request's output, or its failure", async () => {
  const outputSchema = z.object({ n: z.number() });
  const { agent, model } = scriptedAgent([says('{"n":1}'), () => Promise.reject(new Error("Broken"))]);
  const session = agent.session();
  for (let round = 0; round < 2; round++) {
    expect((await session.run("Go", { requestId: "a", outputSchema })).output).toEqual({ n: 1 });
    await expect(session.run("Go", { requestId: "b" })).rejects.toThrow("Broken");
  }
  expect(model.requests).toHaveLength(2);
});

test("a listener that does not read neither stalls the run nor collects all that it missed", async () => {
  const noisy = simpleTool("noisy", (_, { progress }) => {
    for (let step = 0; step < 50_000; step++) progress(step);
  });
  const replies = [[{ type: "tool_use", id: "1", name: "noisy", input: {} }], "Done"];
  const agent = testAgent({ tools: [noisy], deps: { callModel: () => ({ content: replies.shift() }) } }).agent;
  const session = agent.session();
  const run = await session.start("Go");
  expect((await run.result).text).toBe("Done");
  const events = await collect(run.events());
  expect(events.filter(({ type }) => type === "tool_progress").length).toBeLessThanOrEqual(10_000);
  expect(events.filter(({ seq }) => seq)).toEqual((await logOf(session)).slice(1));
});

test("an approval can be answered and resumed from inside the loop that announces it", async () => {
  const session = scriptedAgent(script, { tools: [risky()] }).agent.session();
  let result;
  for await (const event of session.stream("risky")) {
    if (event.type !== "approval_requested") continue;
    await session.respond(event.approval.id, { behavior: "allow" });
    result = await session.resume();
  }
  expect(result).toMatchObject({ status: "completed", text: "Done" });
});

test("an approval expires, but an answer that came in time stands", async () => {
  const call = vi.fn(() => "Did it");
  const canUseTool = () => ({ behavior: "pause", expiresAt: model.deps.clock.now() + 1000 });
  const { agent, model } = scriptedAgent(script, { tools: [risky(call)], canUseTool });
  const [answered, ignored] = [await agent.run("risky"), await agent.run("risky")];
  const allow = ({ session, approvals }) => session.respond(approvals[0].id, { behavior: "allow" });
  expect(await allow(answered)).toBe("accepted");
  await model.deps.clock.sleep(5000);

  expect([await allow(answered), await allow(ignored)]).toEqual(["already_resolved", "expired"]);
  expect(await ignored.session.approvals()).toEqual([]);
  await ignored.session.resume();
  expect(await allow(ignored)).toBe("expired");
  expect(await logOf(ignored.session)).toContainEqual(expect.objectContaining({ behavior: "deny", source: "expiry" }));
  expect(call).not.toHaveBeenCalled();
  await answered.session.resume();
  expect(call).toHaveBeenCalledTimes(1);
});

test("a malformed answer is refused, and does not use the approval up", async () => {
  const { session, approvals } = await scriptedAgent(script, { tools: [risky()] }).agent.run("risky");
  for (const answer of [
    undefined,
    { behavior: "yes" },
    { behavior: "allow", updatedInput: "x" },
    { behavior: "allow", saveRules: "x" },
  ]) {
    await expect(session.respond(approvals[0].id, answer)).rejects.toMatchObject({ code: "invalid_option" });
  }
  await expect(session.respond("other", { behavior: "allow" })).rejects.toMatchObject({ code: "approval_not_found" });
  expect(await session.approvals()).toHaveLength(1);
});

test("a deny rule that was added during the pause beats the approval", async () => {
  const call = vi.fn();
  const options = { store: memoryStore(), tools: [risky(call)] };
  const { sessionId, approvals } = await scriptedAgent(script, options).agent.run("risky");
  const session = scriptedAgent(script, { ...options, permissions: { deny: ["risky"] } }).agent.session({
    id: sessionId,
  });
  await session.respond(approvals[0].id, { behavior: "allow" });
  expect((await session.resume()).status).toBe("completed");
  expect(call).not.toHaveBeenCalled();
});

test("a new Session object for each request reads only what is new", async () => {
  const store = memoryStore();
  const read = vi.spyOn(store, "read");
  const { agent } = scriptedAgent(script, { store });
  for (let run = 0; run < 20; run++) await agent.session({ id: "s" }).run("Go");
  const pages = await Promise.all(read.mock.results.map(({ value }) => value));
  expect(pages.flat().length).toBeLessThan(40);
});

test("deleting a session from elsewhere stops its run at once", async () => {
  const { tool, entered } = gate();
  const [a, b] = setups["two agents, in memory"]({ tools: [tool] });
  const run = await a.agent.session({ id: "s" }).start("wait");
  await entered;
  await b.agent.sessions.delete({ id: "s" });
  await expect(run.result).rejects.toMatchObject({ code: "lease_lost" });
  expect((await b.agent.sessions.list()).sessions).toEqual([]);
});

test("a follower ends with its signal, or when the agent closes", async () => {
  const { agent } = scriptedAgent(script);
  const session = agent.session();
  const controller = new AbortController();
  const [stopped, closed] = [collect(session.events({ signal: controller.signal })), collect(session.events())];
  controller.abort();
  expect(await stopped).toEqual([]);
  await session.run("Go");
  await agent.close();
  expect((await closed).at(-1).type).toBe("run_ended");
  expect(() => session.events({ after: "3" })).toThrow("`after` must be the seq");
});
