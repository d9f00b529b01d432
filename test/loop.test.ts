import { setTimeout as sleep } from "node:timers/promises";
import { AgentError, createAgent, memoryStore } from "halyard";
import { beforeStop, on, recover, reminder } from "halyard/core";
import { callsTool, fault, says, thinks, together } from "halyard/testing";
import { describe, expect, test, vi } from "vitest";
import { resultsIn, scriptedAgent, simpleTool, untilAborted } from "./support/index.js";

const serverCall = { type: "server_tool_use", id: "srvtoolu_1", name: "web_search", input: { query: "tides" } };
const serverResult = { type: "web_search_tool_result", tool_use_id: "srvtoolu_1", content: [], new_field: 1 };
const neverRecover = { recover: () => undefined };

test("a one-line mock is a model", async () => {
  const agent = createAgent({ deps: { callModel: () => ({ content: [{ type: "text", text: "Hi" }] }) } });
  const result = await agent.run("Hello");
  expect(result).toMatchObject({ status: "completed", reason: "end_turn", text: "Hi", turns: 1 });
  expect(JSON.parse(JSON.stringify(result))).not.toHaveProperty("session");
  expect(result.session.id).toBe(result.sessionId);
});

test("logged events are numbered from 1, are plain JSON, and name each repeat", async () => {
  const { agent } = scriptedAgent([callsTool("look"), says("Seen.")], { tools: [simpleTool("look", () => "ok")] });
  const events = [];
  for await (const event of agent.stream("Look")) events.push(event);

  const logged = events.filter((event) => "seq" in event);
  expect(logged.map((event) => event.seq)).toEqual(logged.map((_, index) => index + 1));
  expect(JSON.parse(JSON.stringify(events))).toEqual(events);
  expect(events.find((event) => event.type === "session_started").tools).toEqual(["ReadResult", "look"]);
  expect(events.filter((event) => event.type === "continued")).toMatchObject([{ reason: "next_turn" }]);
  expect(events.at(-1)).toMatchObject({ type: "run_ended", status: "completed", turns: 2 });
});

test("maxTurns ends the run with its calls answered, and the session goes on", async () => {
  const { agent, model } = scriptedAgent([callsTool("look"), callsTool("look"), says("Done.")], {
    tools: [simpleTool("look", () => "ok")],
    maxTurns: 2,
  });
  const session = agent.session();
  expect(await session.run("Go")).toMatchObject({ status: "limit_reached", reason: "max_turns", turns: 2 });
  expect(await session.run("More")).toMatchObject({ status: "completed", text: "Done." });
  expect(resultsIn(model.requests[2]).map((result) => result.content)).toEqual(["ok", "ok"]);
});

test("a mock's plain throw fails the run at once, after its last event", async () => {
  const cause = new Error("boom");
  const callModel = vi.fn(() => Promise.reject(cause));
  const types = [];
  const error = await (async () => {
    for await (const event of createAgent({ deps: { callModel } }).stream("Hi")) types.push(event.type);
  })().catch((thrown) => thrown);
  expect(error).toBeInstanceOf(AgentError);
  expect(error).toMatchObject({ code: "model_failed", cause, result: { status: "failed", turns: 0 } });
  expect(types.at(-1)).toBe("run_ended");
  expect(callModel).toHaveBeenCalledOnce();
});

describe("stop reasons", () => {
  test.each(["end_turn", "stop_sequence"])("%s finishes", async (stopReason) => {
    const { agent } = scriptedAgent([together(says("Done"), { stopReason })]);
    expect(await agent.run("Go")).toMatchObject({ status: "completed", reason: stopReason });
  });

  test("pause_turn is resent with the reply last, and server blocks pass through untouched", async () => {
    const search = { type: "web_search_20250305", name: "web_search", max_uses: 2 };
    const { agent, model } = scriptedAgent(
      [
        together(says("Searching. "), { content: [serverCall], stopReason: "pause_turn", container: { id: "c1" } }),
        together({ content: [serverResult] }, says("Found.")),
        says("Bye"),
      ],
      { tools: [search] },
    );
    const session = agent.session();
    expect((await session.run("Go")).text).toBe("Searching. Found.");
    await session.run("Thanks");
    expect(model.requests[0].tools).toEqual([search]);
    expect(model.requests[1].containerId).toBe("c1");
    expect(model.requests[1].messages.at(-1).content.at(-1)).toEqual(serverCall);
    expect(model.requests[2].messages[2].content[0]).toEqual(serverResult);
  });

  test("a prompt sent while a server call is open waits for that call's result", async () => {
    const { agent, model } = scriptedAgent(
      [
        { content: [serverCall], stopReason: "pause_turn" },
        together({ content: [serverResult] }, says("A")),
        says("B"),
      ],
      { maxTurns: 1 },
    );
    const session = agent.session();
    await session.run("First");
    await session.run("Second");
    await session.run("Third");
    expect(model.requests[2].messages.at(-1).content.map((block) => block.text)).toEqual(["Second", "Third"]);
  });

  test("a server that only ever pauses is given up on", async () => {
    const { agent } = scriptedAgent(({ index }) => ({
      content: [{ ...serverCall, id: `srv${index}` }],
      stopReason: "pause_turn",
    }));
    expect(await agent.run("Go")).toMatchObject({ status: "limit_reached", reason: "pause_turn" });
  });

  test("compaction keeps its block and continues", async () => {
    const block = { type: "compaction", content: "Summary" };
    const { agent, model } = scriptedAgent([{ content: [block], stopReason: "compaction" }, says("Done")]);
    expect((await agent.run("Go")).text).toBe("Done");
    expect(model.requests[1].messages.at(-1).content).toEqual([block]);
  });

  test("server_timeout resumes by token, or else asks the model to go on", async () => {
    const stop_details = { resumption: { type: "available", token: "t1" } };
    const { agent, model } = scriptedAgent([
      together(says("One "), { stopReason: "server_timeout", stop_details }),
      together(says("two "), { stopReason: "server_timeout" }),
      says("three"),
    ]);
    expect((await agent.run("Go")).text).toBe("One two three");
    expect(model.requests.map((request) => request.resumptionToken)).toEqual([undefined, "t1", undefined]);
  });

  test.each(["refusal", "schema_enforcement_failed"])("%s discards the reply and runs no write", async (stopReason) => {
    const write = vi.fn();
    const { agent, eventsOf } = scriptedAgent(() => together(says("Well"), callsTool("write"), { stopReason }), {
      tools: [simpleTool("write", write)],
      deps: neverRecover,
    });
    const session = agent.session();
    await expect(session.run("Go")).rejects.toMatchObject({ code: stopReason });
    expect(write).not.toHaveBeenCalled();
    expect(await session.messages()).toHaveLength(1);
    expect(eventsOf("attempt_discarded").at(-1).costUsd).toBeGreaterThan(0);
  });

  test("model_context_window_exceeded is a limit, with the partial text", async () => {
    const { agent } = scriptedAgent([says("word ".repeat(2000))], {
      model: "small",
      models: { small: { contextWindow: 500, maxOutputTokens: 4000 } },
      deps: neverRecover,
    });
    const result = await agent.run("Go");
    expect(result).toMatchObject({ status: "limit_reached", reason: "context_window" });
    expect(result.text).toMatch(/^word word/);
  });
});

describe("LOOP-2", () => {
  const cutOff = together(says("Writing."), callsTool("write", { path: "a", text: "half of it" }));

  test("a write that is cut off never runs, and giving up reports truncation", async () => {
    const write = vi.fn();
    const { agent } = scriptedAgent(() => fault.truncated(cutOff), { tools: [simpleTool("write", write)] });
    expect(await agent.run("Go")).toMatchObject({ status: "limit_reached", reason: "max_output_tokens" });
    expect(write).not.toHaveBeenCalled();
  });

  test("nor does it run when its JSON happens to parse", async () => {
    const write = vi.fn();
    const content = [{ type: "tool_use", id: "a", name: "write", input: { path: "a" } }];
    const agent = createAgent({
      tools: [simpleTool("write", write)],
      deps: { callModel: () => ({ content, stop_reason: "max_tokens" }) },
    });
    expect((await agent.run("Go")).status).toBe("limit_reached");
    expect(write).not.toHaveBeenCalled();
  });

  test("a recovery that keeps the reply runs its complete calls, and its note follows their results", async () => {
    const written = [];
    const goOn = on(recover, () => ({ reason: "go_on", keepReply: true, append: [reminder("Go on")] }));
    const { agent, model } = scriptedAgent(
      [fault.truncated(together(callsTool("write", { path: "0" }), cutOff)), says("Ok")],
      {
        tools: [simpleTool("write", ({ path }) => written.push(path))],
        extensions: [{ name: "go-on", handlers: [goOn] }],
      },
    );
    await agent.run("Go");
    expect(written).toEqual(["0"]);
    expect(model.requests[1].messages.at(-1).content.map((block) => block.type)).toEqual(["tool_result", "text"]);
  });
});

describe("LOOP-3", () => {
  test("abort during a permission prompt ends the run, and starts no queued tool", async () => {
    const write = vi.fn();
    const controller = new AbortController();
    const { agent, model } = scriptedAgent([together(callsTool("risky"), callsTool("write")), says("Back.")], {
      tools: [simpleTool("risky", write, { isDestructive: true }), simpleTool("write", write)],
      canUseTool: () => {
        controller.abort();
        return new Promise(() => {});
      },
    });
    const session = agent.session();
    expect((await session.run("Go", { signal: controller.signal })).status).toBe("aborted");
    expect(write).not.toHaveBeenCalled();
    await session.run("Again");
    expect(resultsIn(model.requests[1]).map((result) => result.content)).toEqual([
      expect.stringMatching(/^Not run/),
      expect.stringMatching(/^Not run/),
    ]);
  });

  test("a tool that ignores its signal is not described as stopped", async () => {
    const controller = new AbortController();
    const stubborn = simpleTool("stubborn", () => {
      controller.abort();
      return new Promise(() => {});
    });
    const { agent, eventsOf } = scriptedAgent([callsTool("stubborn")], { tools: [stubborn] });
    expect((await agent.run("Go", { signal: controller.signal })).status).toBe("aborted");
    expect(eventsOf("tool_finished")).toMatchObject([{ content: expect.stringContaining("may still be running") }]);
  });

  test("a write that finishes despite the abort keeps its real result", async () => {
    const controller = new AbortController();
    const write = simpleTool("write", async () => {
      controller.abort();
      await sleep(5);
      return "written";
    });
    const { agent, eventsOf } = scriptedAgent([callsTool("write")], { tools: [write] });
    await agent.run("Go", { signal: controller.signal });
    expect(eventsOf("tool_finished")).toMatchObject([{ content: "written", isError: false }]);
  });

  test("a model or a handler that ignores its signal does not hold the run", async () => {
    for (const hanging of ["callModel", "prepare", "beforeStop"]) {
      const controller = new AbortController();
      const hang = () => {
        controller.abort();
        return new Promise(() => {});
      };
      const agent = createAgent({ deps: { callModel: () => ({ content: "Hi" }), [hanging]: hang } });
      expect((await agent.run("Go", { signal: controller.signal })).status).toBe("aborted");
    }
  });

  test("a signal that is already aborted sends nothing", async () => {
    const { agent, model } = scriptedAgent([]);
    expect((await agent.run("Go", { signal: AbortSignal.abort() })).status).toBe("aborted");
    expect(model.requests).toEqual([]);
  });
});

describe("the consumer", () => {
  test("leaving the loop cancels the tool, ends the run in the log and frees the session", async () => {
    let toolSignal;
    const wait = simpleTool("wait", (_, { signal, progress }) => {
      toolSignal = signal;
      progress("waiting");
      return untilAborted(signal);
    });
    const { agent, eventsOf } = scriptedAgent([callsTool("wait"), says("Back.")], { tools: [wait] });
    const session = agent.session();
    for await (const event of session.stream("Go")) if (event.type === "tool_progress") break;
    expect(toolSignal.aborted).toBe(true);
    expect(eventsOf("run_ended")).toMatchObject([{ status: "aborted" }]);
    expect((await session.run("Again")).text).toBe("Back.");
  });

  test("a stream gives its result, or its error, after its events have been read", async () => {
    const { agent } = scriptedAgent([says("Hi"), fault.refusal(), says("Unread")]);
    const [good, bad, left] = [agent.stream("Go"), agent.stream("Go"), agent.stream("Go")];
    for await (const _ of good);
    await expect(
      (async () => {
        for await (const _ of bad);
      })(),
    ).rejects.toMatchObject({ code: "refusal" });
    for await (const _ of left) break;
    expect((await good.result()).text).toBe("Hi");
    await expect(bad.result()).rejects.toMatchObject({ code: "refusal" });
    await expect(left.result()).rejects.toMatchObject({ code: "aborted" });
  });

  test("a slow one holds back the model's stream", async () => {
    let produced = 0;
    async function* callModel() {
      yield { type: "content_block_start", index: 0, content_block: { type: "text", text: "" } };
      for (; produced < 100_000; produced++) {
        yield { type: "content_block_delta", index: 0, delta: { type: "text_delta", text: "x" } };
      }
    }
    for await (const event of createAgent({ deps: { callModel } }).stream("Go")) {
      if (event.type !== "text_delta") continue;
      await sleep(20);
      break;
    }
    expect(produced).toBeLessThan(200);
  });

  test("closing the agent ends a run that nobody is reading, and its last events can still be read", async () => {
    const { agent } = scriptedAgent([says("Hi")]);
    const stream = agent.stream("Go");
    await stream.next();
    await agent.close();
    const rest = [];
    for await (const event of stream) rest.push(event);
    expect(rest.at(-1)).toMatchObject({ type: "run_ended", status: "aborted" });
    await expect(agent.run("Go")).rejects.toMatchObject({ code: "agent_closed" });
  });

  test("a listener that throws or rejects gives a warning, and the others still hear", async () => {
    const { agent, eventsOf } = scriptedAgent([says("Hi")]);
    const heard = vi.fn();
    agent.on("request_started", () => JSON.parse("{"));
    agent.on("request_started", () => Promise.reject(new Error("later")));
    agent.on("request_started", heard);
    agent.on("request_started", heard)();
    const { sessionId } = await agent.run("Go");
    expect(heard).toHaveBeenCalledExactlyOnceWith(expect.objectContaining({ attempt: 1 }), { sessionId, tenant: "" });
    expect(eventsOf("warning")).toMatchObject([{ code: "listener_failed" }, { code: "listener_failed" }]);
  });
});

test("a failed append stops the run before the next effect", async () => {
  const store = memoryStore();
  const acquire = async (session) => {
    const lease = await store.acquire(session);
    const append = (entries) =>
      entries.some(({ type }) => type === "tool_started")
        ? Promise.reject(new Error("disk full"))
        : lease.append(entries);
    return { ...lease, append };
  };
  const write = vi.fn();
  const { agent } = scriptedAgent([callsTool("write")], {
    store: { ...store, acquire },
    tools: [simpleTool("write", write)],
  });
  await expect(agent.run("Go")).rejects.toMatchObject({
    code: "store_failed",
    message: expect.stringContaining("disk full"),
  });
  expect(write).not.toHaveBeenCalled();
});

test("a stop handler can send the model back to work, with its thinking still valid", async () => {
  const again = on(beforeStop, (_, { view }) =>
    view.attempts("again") === 0 ? { reason: "again", append: [reminder("Once more")] } : undefined,
  );
  const { agent } = scriptedAgent([together(thinks("Hm"), says("One")), says("Two")], {
    extensions: [{ name: "again", handlers: [again] }],
  });
  expect(await agent.run("Go")).toMatchObject({ text: "Two", turns: 2 });
});
