import { setImmediate as tick } from "node:timers/promises";
import { deferred, on } from "halyard/core";
import { callsTool, fakeClock, fault, says, together } from "halyard/testing";
import { beforeTool } from "halyard/tools";
import { expect, test, vi } from "vitest";
import { resultsIn, scriptedAgent, simpleTool, untilAborted } from "./support/index.js";

const read = { isReadOnly: true };

/** Tools that note when they start and end, and take a few turns of the event loop. */
function tracing(kinds) {
  const trace = [];
  const tools = Object.entries(kinds).map(([name, members]) =>
    simpleTool(
      name,
      async ({ id }) => {
        trace.push(`+${id}`);
        for (let turn = 0; turn < 3; turn++) await tick();
        trace.push(`-${id}`);
        return id;
      },
      members,
    ),
  );
  return { trace, tools };
}

test("a read starts while the reply streams; a write, and what follows it, waits for the whole reply", async () => {
  const clock = fakeClock();
  const { trace, tools } = tracing({ read, write: {} });
  const reply = together(
    callsTool("read", { id: "r1" }),
    callsTool("write", { id: "w" }),
    callsTool("read", { id: "r2" }),
  );
  const { agent } = scriptedAgent([together(reply, { blockDelayMs: 100 }), says("Done")], { tools }, { clock });
  const running = agent.run("Go");
  await vi.waitFor(() => expect(trace).toEqual(["+r1", "-r1"]));
  await clock.advance(299);
  expect(trace).toEqual(["+r1", "-r1"]);
  await clock.advance(1);
  await running;
  expect(trace.join(" ")).toBe("+r1 -r1 +w -w +r2 -r2");
});

test("concurrency-safe neighbours run together, and the rest alone and in order", async () => {
  const { trace, tools } = tracing({
    safe: { isConcurrencySafe: true },
    write: {},
    serialRead: { ...read, isConcurrencySafe: false },
  });
  const calls = [
    ["safe", "a"],
    ["safe", "b"],
    ["write", "c"],
    ["serialRead", "d"],
    ["safe", "e"],
    ["safe", "f"],
  ];
  const { agent } = scriptedAgent([together(...calls.map(([name, id]) => callsTool(name, { id }))), says("Done")], {
    tools,
  });
  await agent.run("Go");
  expect(trace.join(" ")).toBe("+a +b -a -b +c -c +d -d +e +f -e -f");
});

test("at most ten run at once", async () => {
  const gate = deferred();
  const call = vi.fn(() => gate.promise);
  const { agent } = scriptedAgent([together(...Array(25).fill(callsTool("read"))), says("Done")], {
    tools: [simpleTool("read", call, read)],
  });
  const running = agent.run("Go");
  await vi.waitFor(() => expect(call).toHaveBeenCalledTimes(10));
  await tick();
  expect(call).toHaveBeenCalledTimes(10);
  gate.resolve();
  await running;
  expect(call).toHaveBeenCalledTimes(25);
});

test("LOOP-1: one of three parallel calls fails; the others finish, and results keep call order", async () => {
  const lastDone = deferred();
  const tools = [
    simpleTool("slow", () => lastDone.promise.then(() => "slow"), read),
    simpleTool("missing", () => Promise.reject(new Error("No such file")), read),
    simpleTool(
      "quick",
      () =>
        tick()
          .then(lastDone.resolve)
          .then(() => "quick"),
      read,
    ),
  ];
  const { agent, model } = scriptedAgent([together(...tools.map(({ name }) => callsTool(name))), says("Done")], {
    tools,
  });
  await agent.run("Go");
  expect(resultsIn(model.requests[1])).toMatchObject([
    { content: "slow" },
    { content: "No such file", is_error: true },
    { content: "quick" },
  ]);
});

test("a tool that opts in cancels its siblings when it fails, and never the run", async () => {
  const later = vi.fn();
  const tools = [
    simpleTool("sibling", (_, { signal }) => untilAborted(signal), read),
    simpleTool("fatal", () => tick().then(() => Promise.reject(new Error("Broke"))), {
      ...read,
      cancelsSiblings: true,
    }),
    simpleTool("later", later),
  ];
  const { agent, model } = scriptedAgent([together(...tools.map(({ name }) => callsTool(name))), says("Done")], {
    tools,
  });
  expect((await agent.run("Go")).status).toBe("completed");
  expect(later).not.toHaveBeenCalled();
  expect(resultsIn(model.requests[1]).map(({ content }) => content)).toEqual([
    "Stopped, because the fatal call failed.",
    "Broke",
    "Not run, because the fatal call failed.",
  ]);
});

test("nothing overtakes a write that timed out and is still running", async () => {
  const next = vi.fn();
  const tools = [simpleTool("stuck", () => new Promise(() => {}), { timeoutMs: 5 }), simpleTool("next", next, read)];
  const { agent, model } = scriptedAgent([together(callsTool("stuck"), callsTool("next")), says("Done")], { tools });
  await agent.run("Go");
  expect(next).not.toHaveBeenCalled();
  expect(resultsIn(model.requests[1])[1].content).toContain("may still be running");
});

test("a discarded reply cancels its early reads, forgets their state and runs no write", async () => {
  let signal;
  const write = vi.fn();
  const tools = [
    simpleTool("quick", (_, { state }) => state.set("seen", true), read),
    simpleTool("slow", (_, context) => untilAborted((signal = context.signal)), read),
    simpleTool("write", write),
    simpleTool("check", (_, { state }) => String(state.get("seen"))),
  ];
  const after = together(callsTool("quick"), callsTool("slow"), callsTool("write"), { blockDelayMs: 1 });
  const { agent, model } = scriptedAgent([fault.refusal({ after }), callsTool("check"), says("Ok")], { tools });
  const session = agent.session();
  await expect(session.run("Go")).rejects.toMatchObject({ code: "refusal" });
  await session.run("Again");
  expect(signal.aborted).toBe(true);
  expect(write).not.toHaveBeenCalled();
  expect(resultsIn(model.requests[2]).map(({ content }) => content)).toEqual(["undefined"]);
});

test("nobody is asked while the model streams, and a read rewritten into a write waits too", async () => {
  for (const input of [{ risky: true }, { rewrite: true }]) {
    const effect = vi.fn(() => ({ behavior: "allow" }));
    const rewrite = on(beforeTool, (call) => (call.input.rewrite ? { input: { writes: true } } : undefined));
    const { agent } = scriptedAgent([fault.refusal({ after: together(callsTool("t", input), { blockDelayMs: 1 }) })], {
      tools: [
        simpleTool("t", effect, { isReadOnly: ({ writes }) => !writes, isDestructive: ({ risky }) => risky === true }),
      ],
      canUseTool: effect,
      extensions: [{ name: "rewrite", handlers: [rewrite] }],
    });
    await expect(agent.run("Go")).rejects.toMatchObject({ code: "refusal" });
    expect(effect).not.toHaveBeenCalled();
  }
});

test("a message from the user cancels the calls that allow it, and follows the results", async () => {
  const speak = async (_, { run }) => {
    const content = [{ type: "text", text: "Stop that" }];
    await run.append({ type: "input_queued", inputId: "1", origin: "user", content, needsReply: true });
    return "finished";
  };
  const tools = [
    simpleTool("cancellable", (_, { signal }) => untilAborted(signal), { ...read, interruptBehavior: "cancel" }),
    simpleTool("blocking", speak, read),
  ];
  const { agent, model } = scriptedAgent([together(callsTool("cancellable"), callsTool("blocking")), says("Ok")], {
    tools,
  });
  await agent.run("Go");
  expect(model.requests[1].messages.at(-1).content).toMatchObject([
    { content: "Stopped, because the user sent a message." },
    { content: "finished" },
    { text: "Stop that" },
  ]);
});
