import { readFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { deferred } from "halyard/core";
import { temporalBackend, temporalClient, temporalWorker } from "halyard/temporal";
import { callsTool, fault, says } from "halyard/testing";
import { beforeAll, describe, expect, onTestFinished, test, vi } from "vitest";
import { z } from "zod";
import { resultsIn, scriptedAgent, simpleTool, tempFolder, untilAborted } from "./support/index.js";
import { startFixture } from "./support/processes.js";
import { temporalAddress as address, hasFleet, testFleet } from "./support/temporal.js";

test("wrong options are named before anything is sent", async () => {
  expect(() => temporalClient({ heartbeatTimeoutMs: 5 })).toThrow("heartbeatTimeoutMs");
  expect(() => temporalClient({}).session({ env: {} })).toThrow("temporalWorker");
  await expect(temporalClient({}).session().run(" ")).rejects.toMatchObject({ code: "invalid_prompt" });
  await expect(temporalWorker({})).rejects.toThrow("agent");
});

describe.skipIf(!hasFleet)("on Temporal", { timeout: 180_000 }, () => {
  let temporal;
  let workflowBundle;
  beforeAll(async () => {
    temporal = await import("@temporalio/worker");
    const logger = new temporal.DefaultLogger("ERROR");
    temporal.Runtime.install({ logger, shutdownSignals: [] });
    const workflowsPath = fileURLToPath(new URL("../packages/temporal/src/workflows.ts", import.meta.url));
    workflowBundle = await temporal.bundleWorkflowCode({ workflowsPath, logger });
  }, 120_000);

  /** A worker in this process. */
  async function serve({ store, taskQueue }, script, agentOptions = {}, workerOptions = {}) {
    const served = scriptedAgent(script, { store, ...agentOptions });
    const connection = await temporal.NativeConnection.connect({ address });
    const { agent } = served;
    const worker = await temporalWorker({ agent, store, connection, taskQueue, workflowBundle, ...workerOptions });
    const running = worker.run().finally(() => connection.close());
    onTestFinished(async () => {
      if (worker.getState() === "RUNNING") worker.shutdown();
      await running;
    });
    return { ...served, worker, running };
  }

  async function processFleet(storeOptions) {
    const { options, place } = await testFleet(storeOptions);
    const ledger = join(tempFolder({ ledger: "" }), "ledger");
    const start = (stalls) =>
      startFixture("temporal-worker.ts", { address, taskQueue: options.taskQueue, place, ledger, stalls });
    return { options, start, writes: () => readFileSync(ledger, "utf8").split("\n").slice(0, -1) };
  }

  test("a session runs with its context, environment and schema, and Temporal sees none of it", async () => {
    const { options } = await testFleet();
    const look = simpleTool("look", (_, { context, env, tenant }) => `${tenant} ${context.user} ${env.TOKEN}`);
    const { eventsOf, model } = await serve(
      options,
      [callsTool("look"), says('{"secret":"2"}')],
      { tools: [look], redact: (text) => text.replaceAll("hunter2", "[x]") },
      { env: ({ id }) => ({ TOKEN: `for-${id}` }) },
    );
    const session = temporalClient(options).session({ id: "s", tenant: "acme", context: { user: "secret" } });
    const given = { requestId: "r1", outputSchema: z.object({ secret: z.string().transform(Number) }) };
    const [run, repeat] = await Promise.all([1, 2].map(() => session.start("A secret: hunter2", given)));
    expect(await run.result()).toMatchObject({ status: "completed", output: { secret: 2 }, turns: 2 });
    expect(await repeat.result()).toEqual(await run.result());
    expect(await session.run("Ignored", given)).toEqual(await run.result());
    expect(eventsOf("tool_finished")).toMatchObject([{ content: "acme secret for-s" }]);
    model.assertDrained();

    const { events } = await options.client.workflow.getHandle(run.workflowId).fetchHistory();
    const history = JSON.stringify(events, (key, value) => (key === "data" ? atob(value) : value));
    expect(history).toContain("acme");
    expect(history).not.toContain("secret");
  });

  test("a prompt and an answer may be larger than a payload", async () => {
    const { options } = await testFleet();
    const long = "x".repeat(3_000_000);
    await serve(options, [], { compaction: false, deps: { callModel: () => ({ content: long }) } });
    expect((await temporalClient(options).session().run(long)).text.length).toBe(long.length);
  });

  test("a run that has failed is not tried again", async () => {
    const { options } = await testFleet();
    const { eventsOf } = await serve(options, [fault.refusal()]);
    const run = await temporalClient(options).session().start("Hi");
    await expect(run.result()).rejects.toMatchObject({ code: "refusal", result: { status: "failed" } });
    expect(eventsOf("request_started")).toHaveLength(1);
    const { events } = await options.client.workflow.getHandle(run.workflowId).fetchHistory();
    expect(events.flatMap((event) => event.activityTaskStartedEventAttributes?.attempt ?? [])).toEqual([1]);
  });

  test("a run whose store failed is picked up from its log", async () => {
    const { options } = await testFleet();
    let failures = 1;
    const acquire = async (...values) => {
      const lease = await options.store.acquire(...values);
      const append = (entries) =>
        entries.some(({ type }) => type === "tool_started") && failures-- > 0
          ? Promise.reject(new Error("Connection lost"))
          : lease.append(entries);
      return lease && { ...lease, append };
    };
    const pay = vi.fn(() => "paid");
    const store = { ...options.store, acquire };
    await serve({ ...options, store }, [callsTool("pay"), says("Paid")], { tools: [simpleTool("pay", pay)] });
    expect(await temporalClient(options).session().run("Pay")).toMatchObject({ text: "Paid" });
    expect([pay.mock.calls.length, failures]).toEqual([1, -1]);
  });

  test("a paused run holds no workflow, and goes on once it is answered", async () => {
    const { options } = await testFleet();
    const tools = [simpleTool("pay", () => "paid", { isDestructive: true })];
    await serve(options, [callsTool("pay"), says("Paid")], { tools });
    const session = temporalClient(options).session({ id: "s" });
    const run = await session.start("Pay");
    const { status, approvals } = await run.result();
    expect(status).toBe("paused");
    expect((await options.client.workflow.getHandle(run.workflowId).describe()).status.name).toBe("COMPLETED");

    const { agent: approver } = scriptedAgent([], { store: options.store });
    await approver.session({ id: "s" }).respond(approvals[0].id, { behavior: "allow" });
    expect(await session.resume()).toMatchObject({ status: "completed", text: "Paid" });
    await expect(temporalClient(options).session().resume()).rejects.toMatchObject({ code: "session_not_found" });
  });

  test("a signal aborts the run on its worker, and a run that no worker had yet never starts", async () => {
    const { options } = await testFleet();
    const early = await temporalClient(options).session().start("Never");
    await early.cancel();
    const controller = new AbortController();
    const wait = simpleTool("wait", (_, { signal }) => {
      controller.abort();
      return untilAborted(signal);
    });
    const { model } = await serve(options, [callsTool("wait")], { tools: [wait] });
    expect(await early.result()).toMatchObject({ status: "aborted", turns: 0 });
    const late = await temporalClient(options).session().run("Never", { signal: AbortSignal.abort() });
    expect(late).toMatchObject({ status: "aborted", turns: 0 });
    const result = await temporalClient(options).session().run("Wait", { signal: controller.signal });
    expect(result).toMatchObject({ status: "aborted", turns: 1 });
    model.assertDrained();
  });

  test("a worker that shuts down finishes its runs", async () => {
    const { options } = await testFleet();
    const [started, released] = [deferred(), deferred()];
    const slow = simpleTool("slow", () => {
      started.resolve();
      return released.promise;
    });
    const { worker, running } = await serve(options, [callsTool("slow"), says("Done")], { tools: [slow] });
    const run = await temporalClient(options).session().start("Go");
    await started.promise;
    worker.shutdown();
    await vi.waitFor(() => expect(worker.getState()).toBe("DRAINING"), 20_000);
    setTimeout(() => released.resolve("ok"), 1000);
    await running;
    await serve(options, []);
    expect(await run.result()).toMatchObject({ status: "completed", text: "Done" });
  });

  const child = callsTool("Agent", { description: "A job", prompt: "Do it", run_in_background: false });

  test("a subagent runs on a worker, with its approval, events and cost on the parent", async () => {
    const { options } = await testFleet();
    const tools = [simpleTool("pay", (_, { env }) => `paid ${env.TOKEN}`, { isDestructive: true })];
    const worker = await serve(
      options,
      [callsTool("pay"), says("It is paid")],
      { tools, agents: {} },
      { env: ({ id }) => ({ TOKEN: id }) },
    );
    const { agent, model, eventsOf } = scriptedAgent([child, says("Done")], {
      store: options.store,
      tools,
      agents: {},
      agentBackend: temporalBackend(options),
    });
    const { session, approvals } = await agent.session({ id: "s" }).run("Go");
    await session.respond(approvals[0].id, { behavior: "allow" });
    const { costUsd } = await session.resume();
    expect(JSON.stringify(resultsIn(model.requests[1]))).toContain("It is paid");
    const events = eventsOf("child_event").map(({ event }) => event);
    expect(events.filter(({ type }) => type === "tool_finished")).toMatchObject([{ content: "paid s" }]);
    const replies = [...eventsOf("message"), ...worker.eventsOf("message")];
    expect(costUsd).toBeCloseTo(
      replies.reduce((sum, reply) => sum + (reply.costUsd ?? 0), 0),
      10,
    );
  });

  test("SUB-3: a subagent on a worker fails with its true reason, and stops when its parent is aborted", async () => {
    const { options } = await testFleet();
    const controller = new AbortController();
    const wait = simpleTool("wait", (_, { signal }) => {
      controller.abort();
      return untilAborted(signal);
    });
    await serve(options, [fault.refusal(), callsTool("wait")], { tools: [wait], agents: {} });
    const agentBackend = temporalBackend(options);
    const { agent, model } = scriptedAgent([child, child], { store: options.store, agents: {}, agentBackend });
    expect((await agent.session({ id: "s" }).run("Go", { signal: controller.signal })).status).toBe("aborted");
    expect(JSON.stringify(resultsIn(model.requests[1]))).toContain("refusal");
    const { sessions } = await agent.sessions.list({ parentId: "s" });
    expect(sessions.map(({ status }) => status).sort()).toEqual(["aborted", "failed"]);
  });

  test("a subagent whose worker is killed goes on with another", async () => {
    const { options, start, writes } = await processFleet();
    const [doomed, agentBackend] = [await start(true), temporalBackend(options)];
    const { agent, model } = scriptedAgent([child, says("Over")], { store: options.store, agents: {}, agentBackend });
    const running = agent.run("Go");
    await doomed.nextMessage();
    doomed.child.kill("SIGKILL");
    await Promise.all([running, start(false)]);
    expect(JSON.stringify(resultsIn(model.requests[1]))).toContain("Done");
    expect(writes().map((line) => line.at(-1))).toEqual(["0", "1", "2"]);
  });

  test("a frozen worker, like one on a lost machine, gives up its run when its lease has run out", async () => {
    const { options, start, writes } = await processFleet({ leaseMs: 8000 });
    const frozen = await start(true);
    const midTool = frozen.nextMessage();
    const run = await temporalClient(options).session({ id: "s" }).start("Write");
    await midTool;
    frozen.child.kill("SIGSTOP");
    await start(false);
    expect(await run.result()).toMatchObject({ status: "completed", text: "Done" });
    expect(writes()).toEqual(["s 0", "s 1", "s 2"]);
  });

  test("cancelling a run whose worker has died ends it in the log", async () => {
    const { options, start, writes } = await processFleet();
    const doomed = await start(true);
    const midTool = doomed.nextMessage();
    const run = await temporalClient(options).session({ id: "s" }).start("Write");
    await midTool;
    doomed.child.kill("SIGKILL");
    await run.cancel();
    await serve(options, []);
    expect(await run.result()).toMatchObject({ status: "aborted" });
    expect((await options.store.list({ tenant: "" })).sessions).toMatchObject([{ status: "aborted" }]);
    expect(writes()).toEqual(["s 0", "s 1"]);
  });

  test("of two workers one is killed mid-tool: 50 sessions finish, and each write ran once or is unknown", async () => {
    const { options, start, writes } = await processFleet();
    const [doomed] = await Promise.all([start(true), start(false)]);
    const killed = doomed.nextMessage().then(() => doomed.child.kill("SIGKILL"));
    const ids = Array.from({ length: 50 }, (_, at) => `s${at}`);
    const results = await Promise.all(ids.map((id) => temporalClient(options).session({ id }).run("Write")));
    expect(await killed).toBe(true);
    expect(results).toMatchObject(ids.map((sessionId) => ({ sessionId, status: "completed", text: "Done" })));

    const ran = writes();
    expect(new Set(ran).size).toBe(ran.length);
    const unknown = [];
    for (const id of ids) {
      const finished = (await options.store.read({ tenant: "", id })).filter(({ type }) => type === "tool_finished");
      expect(finished).toHaveLength(3);
      for (const [step, { content }] of finished.entries()) {
        if (content === "written") expect(ran).toContain(`${id} ${step}`);
        else unknown.push(content);
      }
    }
    expect([...new Set(unknown)]).toEqual([expect.stringMatching(/unknown/)]);
  });
});
