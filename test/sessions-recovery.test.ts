import { execFile } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { createAgent, memoryStore } from "halyard";
import { codingTools } from "halyard/coding";
import { callsTool, crashAfterEveryEntry, says, scriptedModel, together } from "halyard/testing";
import { expect, test, vi } from "vitest";
import { isProcessAlive, resultsIn, scriptedAgent, simpleTool, tempFolder } from "./support/index.js";
import { asIfKilled, gate, logOf, obedient, occurrences } from "./support/sessions.js";

test("a crash after any entry ends in the same answer, with each write run once or reported unknown", async () => {
  const crashes = await crashAfterEveryEntry(() => {
    const paid = [];
    const tools = [
      simpleTool("look", () => "Seen", { isReadOnly: true }),
      simpleTool("pay", ({ n }) => `Paid ${paid.push(n) && n}`, { isDestructive: ({ n }) => n === 2 }),
    ];
    const turns = [
      together(callsTool("look"), callsTool("pay", { n: 1 })),
      together(callsTool("pay", { n: 2 }), callsTool("pay", { n: 3 })),
      says("Done"),
    ];
    const model = scriptedModel(
      ({ request }) => turns[request.messages.filter(({ role }) => role === "assistant").length],
    );
    return {
      boot: (store) => createAgent({ store, tools, deps: model.deps }),
      async run(agent) {
        const session = agent.session({ id: "s" });
        const result = await session.run("Pay up", { requestId: "r" });
        for (const { id } of result.approvals) await session.respond(id, { behavior: "allow" });
        return session.resume();
      },
      async check({ status, text, session }) {
        expect([status, text, model.rejections]).toEqual(["completed", "Done", []]);
        const messages = await session.messages();
        expect(occurrences(messages, "Pay up")).toBe(1);
        const [seen, ...payments] = resultsIn({ messages }).map(({ content }) => content);
        expect([seen, payments.length]).toEqual(["Seen", 3]);
        expect(new Set(paid).size).toBe(paid.length);
        for (const [at, report] of payments.entries()) {
          if (!report.startsWith("Outcome unknown"))
            expect([report, paid.includes(at + 1)]).toEqual([`Paid ${at + 1}`, true]);
        }
      },
    };
  });
  const starts = crashes.filter(({ after }) => after.type === "tool_started" && after.toolName === "pay");
  expect(starts.map(({ hadActed }) => hadActed)).toEqual([true, false, true, false, true, false]);
  expect(new Set(crashes.map(({ after }) => after.seq)).size).toBe(crashes.at(-1).after.seq);
});

test("the crash helper catches a scenario that is not safe, and names the place", async () => {
  const scenario = () => {
    const pay = vi.fn();
    const tools = [simpleTool("pay", pay, { isReadOnly: true })];
    return {
      boot: (store) => createAgent({ store, tools, deps: scriptedModel(obedient({ Go: callsTool("pay") })).deps }),
      run: (agent) => agent.run("Go", { requestId: "r" }),
      check: () => expect(pay).toHaveBeenCalledTimes(1),
    };
  };
  await expect(crashAfterEveryEntry(scenario)).rejects.toThrow(/Crashed at entry \d+ \(tool_started\), after acting/);
});

test("a crash after any entry loses no acknowledged prompt or steer, and repeats none", async () => {
  await crashAfterEveryEntry(() => {
    const acknowledged = [];
    const model = scriptedModel(obedient());
    const { tool, open } = gate();
    return {
      boot: (store) => createAgent({ store, tools: [tool], deps: model.deps }),
      async run(agent) {
        const session = agent.session({ id: "s" });
        const runs = [];
        for (const prompt of ["wait", "second", "third"]) {
          runs.push(await session.start(prompt));
          acknowledged.push(prompt);
        }
        open();
        await Promise.all(runs.map(({ result }) => result));
        await session.steer("late");
        acknowledged.push("late");
        await session.resume();
        return session.messages();
      },
      async recover(agent) {
        open();
        await agent.recover();
        return agent.session({ id: "s" }).messages();
      },
      check(messages) {
        const said = messages.flatMap(({ role, content }) => (role === "user" ? content.map(({ text }) => text) : []));
        expect(said.filter((text) => acknowledged.includes(text))).toEqual(acknowledged);
        if (acknowledged.length > 0) expect(messages.at(-1).role).toBe("assistant");
      },
    };
  });
}, 30_000);

test("HIST-1: after dying with one of two calls answered, each has one result and the started write is not rerun", async () => {
  const write = vi.fn(() => "Written");
  const tools = [simpleTool("write", write)];
  const before = await scriptedAgent([together(callsTool("write"), callsTool("write")), says("Ok")], {
    tools,
  }).agent.run("Go");
  const store = memoryStore();
  await asIfKilled(before.session, store, ({ type }) => type === "tool_started");

  const { agent, model } = scriptedAgent([says("I will check.")], { store, tools });
  expect((await agent.session({ id: before.sessionId }).resume()).text).toBe("I will check.");
  expect(resultsIn(model.requests[0])).toMatchObject([
    { content: "Written" },
    { is_error: true, content: expect.stringContaining("Outcome unknown") },
  ]);
  expect(write).toHaveBeenCalledTimes(2);
});

test("recover finishes abandoned runs of every tenant once, with the same key and context, and leaves live ones", async () => {
  const calls = [];
  const { tool, entered, open } = gate();
  const job = simpleTool(
    "job",
    (_, { idempotencyKey, context, env }) => calls.push([idempotencyKey, context, env.WHO]),
    { isResumable: true },
  );
  const script = obedient({ job: callsTool("job"), wait: callsTool("wait") });
  const options = { store: memoryStore(), tools: [job, tool] };
  for (const tenant of ["a", "b"]) {
    const session = scriptedAgent(script, { tools: options.tools }).agent.session({
      id: "s",
      tenant,
      context: { tenant },
      env: { WHO: tenant },
    });
    await session.run("job");
    await asIfKilled(session, options.store, ({ type }) => type === "tool_started");
  }
  const live = await scriptedAgent(script, options).agent.session().start("wait");
  await entered;

  expect(await scriptedAgent(script, options).agent.recover({ tenant: "c" })).toEqual([]);
  const env = ({ tenant }) => ({ WHO: tenant });
  const outcomes = await Promise.all([0, 1].map(() => scriptedAgent(script, options).agent.recover({ env })));
  expect(
    outcomes
      .flat()
      .map(({ tenant, result }) => [tenant, result.text])
      .sort(),
  ).toEqual([
    ["a", "Done"],
    ["b", "Done"],
  ]);
  expect(calls.slice(2).sort()).toEqual(calls.slice(0, 2).sort());
  open();
  expect((await live.result).status).toBe("completed");
});

test("a prompt that start has queued outlives the agent that took it", async () => {
  const { tool, entered } = gate();
  const options = { store: memoryStore(), tools: [tool] };
  const { agent } = scriptedAgent(obedient(), options);
  await agent.session({ id: "s" }).start("wait");
  await entered;
  await agent.session({ id: "s", context: { user: "ann" } }).start("Later");
  await agent.close();

  const next = scriptedAgent(obedient(), options).agent;
  expect(await next.recover()).toMatchObject([{ sessionId: "s", result: { text: "Re: Later" } }]);
  const setups = (await logOf(next.session({ id: "s" }))).filter(({ type }) => type === "session_configured");
  expect(setups.at(-1).setup.context).toEqual({ user: "ann" });
  expect(await options.store.listRecords("", "waiting-sessions")).toEqual([]);
});

test("a pause stops background shells before the lease goes back, and whoever resumes is told", async () => {
  const cwd = tempFolder();
  const command = "echo $$ > pid; exec sleep 600";
  const started = simpleTool("started", () =>
    vi.waitFor(() => expect(readFileSync(join(cwd, "pid"), "utf8")).toMatch(/\d/)),
  );
  const tools = [...codingTools(), started, simpleTool("ask", () => "Ok", { requiresUserApproval: true })];
  const options = { cwd, tools, store: memoryStore(), permissionMode: "bypassPermissions" };
  const calls = together(
    callsTool("Bash", { command, run_in_background: true }),
    callsTool("started"),
    callsTool("ask"),
  );
  const { sessionId, approvals } = await scriptedAgent([calls], options).agent.session().run("Go");
  expect(isProcessAlive(Number(readFileSync(join(cwd, "pid"), "utf8")))).toBe(false);

  const { agent, model } = scriptedAgent([says("Done")], options);
  await agent.session({ id: sessionId }).respond(approvals[0].id, { behavior: "allow" });
  await agent.session({ id: sessionId }).resume();
  expect(occurrences(model.requests[0], "background tasks were stopped")).toBe(1);
});

test("HOST-2: after 500 turns on one signal and a close, nothing remains and the process exits unaided", async () => {
  const { stdout, stderr } = await promisify(execFile)(
    process.execPath,
    ["--import", "tsx", "test/support/long-host.ts"],
    { timeout: 100_000 },
  );
  const { pids, ...left } = JSON.parse(stdout);
  expect([left, stderr]).toEqual([{ turns: 500, listeners: 0, resources: [] }, ""]);
  expect(pids).toHaveLength(2);
  expect(pids.filter(isProcessAlive)).toEqual([]);
}, 120_000);
