import { ModelError, memoryStore } from "halyard";
import { askModel, beforeStop, on } from "halyard/core";
import { callsTool, fakeClock, fault, says, thinks, together } from "halyard/testing";
import { describe, expect, test, vi } from "vitest";
import { resultsIn, scriptedAgent, simpleTool, testAgent, untilAborted } from "./support/index.js";

const SECOND = 1000;
const MINUTE = 60 * SECOND;
const HOUR = 60 * MINUTE;
const FALLBACK = "claude-haiku-4-5";
const times = (count, step) => Array.from({ length: count }, () => step);

/** Waits are skipped and have no jitter. */
function setUp(script, options = {}, simulator = {}) {
  const made = scriptedAgent(script, { ...options, deps: { random: () => 0, ...options.deps } }, simulator);
  const field = (type, name) => () => made.eventsOf(type).map((event) => event[name]);
  return {
    ...made,
    clock: made.model.deps.clock,
    delays: field("retry_scheduled", "delayMs"),
    reasons: field("continued", "reason"),
    warnings: field("warning", "code"),
    sent: (name) => made.model.requests.map((request) => request[name]),
  };
}

/** Time stands still until the test moves it. */
function setUpStill(script, options = {}) {
  return setUp(script, options, { clock: fakeClock() });
}

/** Makes one side request as the run is about to end, and keeps its outcome. */
function askingAside(question = {}) {
  const outcomes = [];
  const ask = async (_, run) => {
    outcomes.push(await askModel(run, { purpose: "aside", system: "Be brief.", prompt: "Well?", ...question }));
  };
  return { outcomes, extensions: [{ name: "aside", handlers: [on(beforeStop, ask)] }] };
}

describe("backoff", () => {
  test("doubles from 500 ms to 32 s, and gives up after 10 attempts with the true reason", async () => {
    const { agent, model, delays, eventsOf } = setUp(() => fault.serverError());
    await expect(agent.run("Hi")).rejects.toMatchObject({
      code: "server_error",
      message: "Internal server error. Gave up after 10 attempts.",
      cause: { failure: { status: 500 } },
    });
    expect(model.requests).toHaveLength(10);
    expect(delays()).toEqual([500, 1000, 2000, 4000, 8000, 16_000, 32_000, 32_000, 32_000]);
    expect(eventsOf("retry_scheduled").map(({ attempt }) => attempt)).toEqual([2, 3, 4, 5, 6, 7, 8, 9, 10]);
  });

  test("adds up to 25% of jitter, and follows its options", async () => {
    const options = { retry: { maxAttempts: 3, baseDelayMs: 100 }, deps: { random: () => 0.9999 } };
    const { agent, delays, clock } = setUp(() => fault.overloaded(), options);
    await expect(agent.run("Hi")).rejects.toMatchObject({ code: "overloaded" });
    expect(delays()).toEqual([125, 250]);
    expect(clock.sleeps).toEqual([125, 250]);
  });

  test("starts afresh for each request", async () => {
    const script = [fault.serverError(), callsTool("t"), fault.serverError(), says("Done")];
    const { agent, delays } = setUp(script, { retry: { maxAttempts: 2 }, tools: [simpleTool("t", () => "ok")] });
    expect((await agent.run("Hi")).text).toBe("Done");
    expect(delays()).toEqual([500, 500]);
  });

  test("works around a one-line mock", async () => {
    const callModel = vi.fn(() => ({ content: "Hi" }));
    callModel.mockRejectedValueOnce(new ModelError({ kind: "overloaded", message: "Busy" }));
    const { agent } = testAgent({ deps: { callModel, clock: fakeClock({ skipWaits: true }) } });
    expect((await agent.run("Hi")).text).toBe("Hi");
  });

  test("a mistyped option is refused at once", () => {
    expect(() => testAgent({ retry: { maxRetries: 3 } })).toThrow(/`retry.maxRetries` does not exist/);
    expect(() => testAgent({ retry: { maxAttempts: 0 } })).toThrow(/`retry.maxAttempts` must be/);
  });
});

describe("NET-4 rate limits", () => {
  const limited = (headers) => fault.apiError({ status: 429, type: "rate_limit_error", message: "Slow down", headers });

  test.each([
    [{ "retry-after": "7" }, 7000],
    [{ "retry-after": "7", "retry-after-ms": "1500" }, 1500],
    [{ "retry-after": "Fri, 01 Jan 2027 00:00:42 GMT" }, 42_000],
    [{ "retry-after": "0" }, 500],
    [{ "retry-after": "soon" }, 500],
    [{}, 500],
  ])("%j is a wait of %d ms", async (headers, delayMs) => {
    const { agent, delays, clock } = setUp([limited(headers), says("Done")]);
    expect((await agent.run("Hi")).text).toBe("Done");
    expect([delays(), clock.sleeps]).toEqual([[delayMs], [delayMs]]);
  });

  test("a three-hour wait fails at once, with the reset time", async () => {
    const { agent, clock } = setUp([fault.rateLimited({ retryAfterMs: 3 * HOUR })]);
    await expect(agent.run("Hi")).rejects.toMatchObject({
      code: "rate_limited",
      message: expect.stringContaining("resets at 2027-01-01T03:00:00.000Z"),
      cause: { failure: { resetAt: clock.now() + 3 * HOUR } },
    });
    expect(clock.sleeps).toEqual([]);
  });

  test("a wait too long to be a date still fails with its own code", async () => {
    const { agent } = setUp([limited({ "retry-after": "9".repeat(30) })]);
    await expect(agent.run("Hi")).rejects.toMatchObject({ code: "rate_limited" });
  });

  test("a spend limit is never retried, not even by a persistent agent", async () => {
    const { error } = fault.spendLimit();
    const { agent } = setUp([fault.apiError({ ...error, headers: { "retry-after": "60" } })], {
      retry: { persistent: true },
    });
    const message = expect.stringMatching(/Raise the account's spend limit.*resets at 2027-01-01T00:01:00/);
    await expect(agent.run("Hi")).rejects.toMatchObject({ code: "spend_limit_reached", message });
  });

  test("a wait can be aborted, and leaves no timer", async () => {
    const { agent, model, clock, delays } = setUpStill([fault.rateLimited({ retryAfterMs: MINUTE })]);
    const controller = new AbortController();
    const running = agent.run("Hi", { signal: controller.signal });
    await vi.waitFor(() => expect(delays()).toEqual([MINUTE]));
    controller.abort();
    expect(await running).toMatchObject({ status: "aborted" });
    expect([model.requests.length, clock.pendingTimers]).toEqual([1, 0]);
  });

  test("a timer that fires early does not start a second wait", async () => {
    const real = fakeClock({ skipWaits: true });
    const clock = { ...real, sleep: (delayMs) => real.sleep(delayMs - 1) };
    const { agent, delays } = setUp([fault.rateLimited({ retryAfterMs: 1000 }), says("Done")], {}, { clock });
    await agent.run("Hi");
    expect(delays()).toEqual([1000]);
  });

  test("200 sessions that meet one limit come back one after another", async () => {
    const sentAt = [];
    const { agent, clock, delays } = setUpStill(async ({ index }) => {
      if (index >= 200) sentAt.push(clock.now());
      else await clock.sleep(10);
      return index < 200 ? fault.rateLimited({ retryAfterMs: 2000 }) : says("Done");
    });
    const start = clock.now();
    const running = Promise.all(times(200).map(() => agent.run("Hi")));
    await vi.waitFor(() => expect(clock.sleeps).toHaveLength(200));
    await clock.advance(MINUTE);
    expect((await running).map(({ text }) => text)).toEqual(times(200, "Done"));
    expect(delays()).toHaveLength(200);
    expect(new Set(sentAt).size).toBe(200);
    expect(Math.min(...sentAt) - start).toBe(2010);
    expect(Math.max(...sentAt) - start).toBeLessThan(13 * SECOND);
  });

  test("a session waits out a limit that another has found, and another agent does not", async () => {
    const { agent, model, clock, eventsOf } = setUpStill(({ index }) =>
      index === 0 ? fault.rateLimited({ retryAfterMs: 5000 }) : says("Done"),
    );
    const first = agent.run("Hi");
    await vi.waitFor(() => expect(eventsOf("retry_scheduled")).toHaveLength(1));
    const second = agent.run("Hi");
    await vi.waitFor(() => expect(eventsOf("retry_scheduled")[1]).toMatchObject({ attempt: 1, delayMs: 5050 }));
    expect(model.requests).toHaveLength(1);
    expect((await testAgent({ deps: model.deps }).agent.run("Hi")).text).toBe("Done");
    await clock.advance(6000);
    expect([(await first).text, (await second).text]).toEqual(["Done", "Done"]);
  });
});

describe("fast mode", () => {
  const fast = { model: "claude-opus-5-5", speed: "fast" };

  test("a wait under 20 s keeps it", async () => {
    const { agent, sent, delays } = setUp([fault.rateLimited({ retryAfterMs: 19 * SECOND }), says("Done")], fast);
    await agent.run("Hi");
    expect([sent("speed"), delays()]).toEqual([["fast", "fast"], [19 * SECOND]]);
  });

  test.each([20 * SECOND, 3 * HOUR])("a wait of %d ms means standard speed for 30 minutes", async (retryAfterMs) => {
    const script = [
      fault.rateLimited({ retryAfterMs }),
      says("One"),
      callsTool("wait"),
      callsTool("wait"),
      says("Two"),
    ];
    const tools = [simpleTool("wait", () => clock.sleep(16 * MINUTE))];
    const { agent, sent, clock, delays, reasons, warnings } = setUp(script, { ...fast, tools });
    await agent.run("Hi");
    expect([reasons(), warnings(), delays()]).toEqual([["fast_mode_cooldown"], ["fast_mode_cooldown"], []]);
    await agent.run("Another session");
    expect(sent("speed")).toEqual(["fast", "standard", "standard", "standard", "fast"]);
  });

  test.each([
    fault.fastModeUnavailable(),
    fault.apiError({ status: 403, type: "permission_error", message: "No access to fast mode" }),
    fault.apiError({ status: 429, type: "rate_limit_error", message: "Over your limit of 0 fast mode input tokens" }),
  ])("an account without it has it turned off, with the reason: $error.status", async (refusal) => {
    const { agent, sent, clock, eventsOf } = setUp([refusal, says("One"), says("Two")], fast);
    await agent.run("Hi");
    await clock.advance(24 * HOUR);
    await agent.run("Hi");
    expect(sent("speed")).toEqual(["fast", "standard", "standard"]);
    const message = expect.stringContaining(refusal.error.message);
    expect(eventsOf("warning")[0]).toMatchObject({ code: "fast_mode_unavailable", message });
  });
});

describe("overloads", () => {
  test("three in a row switch to the fallback model for the rest of the run", async () => {
    const bodies = [];
    const steps = [fault.overloaded(), fault.overloaded({ after: says("Hm") }), fault.overloaded(), callsTool("t")];
    const { agent, reasons, warnings } = setUp(
      ({ request, index }) => {
        bodies.push(request);
        return steps[index] ?? says("Done");
      },
      {
        fallbackModel: FALLBACK,
        maxOutputTokens: 100_000,
        thinking: { type: "adaptive" },
        effort: "max",
        tools: [simpleTool("t", () => "ok")],
      },
    );
    const session = agent.session();
    await session.run("Hi");
    expect([reasons(), warnings()]).toEqual([["model_fallback", "next_turn"], ["model_fallback"]]);
    expect(bodies[2]).toMatchObject({ max_tokens: 100_000, thinking: { type: "adaptive" } });
    expect(bodies[3]).toMatchObject({ max_tokens: 64_000, thinking: { type: "enabled" }, output_config: undefined });
    await session.run("Again");
    const primary = "claude-sonnet-5-6";
    expect(bodies.map(({ model }) => model)).toEqual([...times(3, primary), FALLBACK, FALLBACK, primary]);
  });

  test("another answer from the server ends the row", async () => {
    const twice = times(2, fault.overloaded());
    const { agent, sent } = setUp([...twice, fault.serverError(), ...twice, says("Done")], { fallbackModel: FALLBACK });
    await agent.run("Hi");
    expect(sent("model")).not.toContain(FALLBACK);
  });

  test("an overloaded fallback is retried, and then fails", async () => {
    const { agent, model } = setUp(() => fault.overloaded(), { fallbackModel: FALLBACK });
    await expect(agent.run("Hi")).rejects.toMatchObject({ code: "overloaded" });
    expect(model.requests).toHaveLength(13);
  });

  test("a side request is retried, and falls back by itself", async () => {
    const { outcomes, extensions } = askingAside();
    const script = [says("Done"), ...times(3, fault.overloaded()), says("Aside")];
    const { agent, sent, reasons } = setUp(script, { extensions, fallbackModel: FALLBACK });
    await agent.run("Hi");
    expect(outcomes[0].reply.content[0].text).toBe("Aside");
    expect([sent("model").at(-1), reasons()]).toEqual([FALLBACK, []]);
  });

  test.each([fault.overloaded(), fault.rateLimited()])(
    "a background request gives up at $error.status",
    async (step) => {
      const { outcomes, extensions } = askingAside({ isBackground: true });
      const options = { extensions, fallbackModel: FALLBACK, retry: { persistent: true } };
      const { agent, model } = setUp([says("Done"), step], options);
      expect((await agent.run("Hi")).status).toBe("completed");
      expect(outcomes[0].failure.status).toBe(step.error.status);
      model.assertDrained();
    },
  );
});

describe("persistent", () => {
  const options = { retry: { persistent: true, maxAttempts: 2 } };

  test("outlasts overloads, with backoff up to 5 minutes, and keeps its attempts for other failures", async () => {
    const script = [...times(30, fault.overloaded()), fault.serverError(), says("Done")];
    const { agent, delays } = setUp(script, { ...options, deps: { random: () => 0.999_999_9 } });
    expect((await agent.run("Hi")).text).toBe("Done");
    expect(Math.max(...delays())).toBe(5 * MINUTE);
  });

  test("waits for 6 hours, with a heartbeat every 30 s", async () => {
    const { agent, eventsOf, clock } = setUp([fault.rateLimited({ retryAfterMs: 6 * HOUR }), says("Done")], options);
    expect((await agent.run("Hi")).text).toBe("Done");
    expect(clock.sleeps).toEqual(times(720, 30 * SECOND));
    expect(eventsOf("heartbeat")).toHaveLength(719);
    expect(eventsOf("heartbeat")[0].remainingMs).toBe(6 * HOUR - 30 * SECOND);
  });

  test.each([
    ["a wait of 7 hours", fault.rateLimited({ retryAfterMs: 7 * HOUR }), 1],
    ["a day of short waits", fault.rateLimited({ retryAfterMs: 1 }), 368],
    ["other failures", fault.serverError(), 2],
  ])("still ends at %s", async (_, step, attempts) => {
    const { agent, model } = setUp(() => step, options);
    await expect(agent.run("Hi")).rejects.toMatchObject({ cause: { failure: { status: step.error.status } } });
    expect(model.requests).toHaveLength(attempts);
  });
});

describe("failures that a person must fix", () => {
  test("a 401 is tried once more", async () => {
    const { agent, model } = setUp(() => fault.unauthorized());
    const message = expect.stringContaining("anthropic.apiKey");
    await expect(agent.run("Hi")).rejects.toMatchObject({ code: "authentication_failed", message });
    expect(model.requests).toHaveLength(2);
  });

  test.each([
    [402, "billing_failed", "Add credit"],
    [403, "permission_denied", "Use a key"],
    [404, "model_not_found", "`model` option"],
    [400, "invalid_request", "Change the option or tool"],
  ])("a %d fails at once, and names the fix", async (status, code, fix) => {
    const { agent } = setUp([fault.apiError({ status, type: "error", message: "No" })], { fallbackModel: FALLBACK });
    await expect(agent.run("Hi")).rejects.toMatchObject({ code, message: expect.stringContaining(fix) });
  });
});

describe("NET-1 stalls", () => {
  test("silence warns at 45 s and is retried at 90 s", async () => {
    const { agent, clock, warnings, eventsOf, model } = setUpStill([fault.stalls({ after: says("Hm") }), says("Done")]);
    const running = agent.run("Hi");
    await vi.waitFor(() => expect(eventsOf("text_delta")).toHaveLength(1));
    await clock.advance(45 * SECOND - 1);
    expect(warnings()).toEqual([]);
    await clock.advance(45 * SECOND);
    expect([warnings(), eventsOf("attempt_discarded")]).toEqual([["stream_idle"], []]);
    await clock.advance(1);
    expect(eventsOf("retry_scheduled")[0].failure.kind).toBe("stream_stalled");
    await clock.advance(500);
    expect((await running).text).toBe("Done");
    expect([model.requests.length, clock.pendingTimers]).toEqual([2, 0]);
  });

  test.each([
    [{}, 15 * MINUTE],
    [{ progressTimeoutMs: 2 * MINUTE }, 2 * MINUTE],
  ])("pings alone meet a longer deadline: %j", async (retry, deadlineMs) => {
    const { agent, eventsOf, warnings } = setUp([fault.pingsOnly(), says("Done")], { retry });
    expect((await agent.run("Hi")).text).toBe("Done");
    const [discarded] = eventsOf("attempt_discarded");
    expect([discarded.failure.kind, warnings()]).toEqual(["stream_stalled", []]);
    expect(discarded.at - eventsOf("request_started")[0].at).toBe(deadlineMs);
  });

  test.each([
    [30 * SECOND, []],
    [31 * SECOND, times(40, "stream_gap")],
  ])("a slow stream is left alone, with gaps of %d ms", async (blockDelayMs, expected) => {
    const { agent, warnings } = setUp([together(...times(40, says("a")), { blockDelayMs })]);
    expect((await agent.run("Hi")).text).toBe("a".repeat(40));
    expect(warnings()).toEqual(expected);
  });

  test("a slow consumer is not mistaken for a silent server", async () => {
    const { agent, clock, warnings, model } = setUpStill([together(...times(200, says("a")))]);
    let pauses = 0;
    for await (const event of agent.stream("Hi")) {
      if (event.type === "text_delta" && pauses++ % 50 === 0) await clock.advance(HOUR);
    }
    expect([pauses, warnings()]).toEqual([200, []]);
    model.assertDrained();
  });

  test("a mock that hangs is given up on, also on the clock that skips waits", async () => {
    const { agent } = setUp([() => new Promise(() => {}), says("Done")], { retry: { idleTimeoutMs: 20 } });
    expect((await agent.run("Hi")).text).toBe("Done");
  });
});

describe("broken streams", () => {
  const after = says("Half an ans");

  test.each(["overloaded", "serverError", "connectionReset", "endsEarly", "stalls"])(
    "NET-3 after %s in mid-stream, consumers discard the attempt and history holds the answer once",
    async (name) => {
      const { agent } = setUp([fault[name]({ after }), says("The answer")]);
      const session = agent.session();
      let shown = "";
      for await (const event of session.stream("Hi")) {
        if (event.type === "text_delta") shown += event.text;
        if (event.type === "attempt_discarded") shown = "";
      }
      expect(shown).toBe("The answer");
      expect((await session.messages()).slice(1)).toEqual([{ role: "assistant", ...says("The answer") }]);
    },
  );

  test("NET-2 a write runs once through a dropped stream and a fallback, and the model sees its result", async () => {
    const lines = [];
    const append = callsTool("append");
    const script = [fault.connectionReset({ after: append }), append, ...times(3, fault.overloaded()), says("Done")];
    const tools = [simpleTool("append", () => `${lines.push("line")} line`)];
    const { agent, model } = setUp(script, { tools, fallbackModel: FALLBACK });
    await agent.run("Hi");
    expect(lines).toEqual(["line"]);
    expect(model.requests.at(-1).model).toBe(FALLBACK);
    expect(resultsIn(model.requests.at(-1))).toMatchObject([{ content: "1 line" }]);
  });

  test("a discarded attempt cancels its early reads", async () => {
    const signals = [];
    const read = (_, { signal }) => signals.push(signal) && untilAborted(signal);
    const broken = fault.endsEarly({ after: together(callsTool("read"), says("Hm"), { blockDelayMs: 10 }) });
    const { agent, model } = setUp([broken, says("Done")], { tools: [simpleTool("read", read, { isReadOnly: true })] });
    await agent.run("Hi");
    expect(signals.map(({ aborted }) => aborted)).toEqual([true]);
    expect(model.requests[1].messages).toEqual(model.requests[0].messages);
  });

  test("two of them lead to a request that is not streamed, which keeps the count of overloads", async () => {
    const broken = [fault.endsEarly({ after }), fault.connectionReset({ after })];
    const script = [...times(2, fault.overloaded()), ...broken, fault.overloaded(), says("Done")];
    const { agent, sent } = setUp(script, { fallbackModel: FALLBACK });
    await agent.run("Hi");
    expect(sent("stream").map((stream) => stream === false)).toEqual([false, false, false, false, true, false]);
    expect(sent("model").at(-1)).toBe(FALLBACK);
  });

  test("connections that never open are no reason to stop streaming", async () => {
    const { agent, sent } = setUp([...times(4, fault.connectionReset()), says("Done")]);
    await agent.run("Hi");
    expect(sent("stream")).not.toContain(false);
  });

  test("a reply that is not streamed may take longer than a stream may be silent", async () => {
    const slowly = () => clock.sleep(5 * MINUTE).then(() => says("Done"));
    const { agent, clock, eventsOf } = setUp([fault.endsEarly(), fault.endsEarly(), slowly]);
    expect((await agent.run("Hi")).text).toBe("Done");
    expect(eventsOf("text_delta")).toEqual([{ type: "text_delta", text: "Done" }]);
  });
});

describe("LOOP-2 truncation", () => {
  const ESCALATE = "max_output_tokens_escalate";
  const GO_ON = "max_output_tokens_recovery";

  test("is asked again once at the model's ceiling, which holds for that reply only", async () => {
    const script = [fault.truncated("Dropped"), fault.overloaded(), callsTool("t"), says("Done")];
    const { agent, sent, reasons, eventsOf, model } = setUp(script, { tools: [simpleTool("t", () => "ok")] });
    expect((await agent.run("Hi")).text).toBe("Done");
    expect(sent("maxOutputTokens")).toEqual([64_000, 128_000, 128_000, 64_000]);
    expect(reasons()).toEqual([ESCALATE, "next_turn"]);
    expect(eventsOf("attempt_discarded")[0].failure.kind).toBe("output_truncated");
    expect(JSON.stringify(model.requests.at(-1).messages)).not.toContain("Dropped");
  });

  test("is then continued, and the text is the joined answer", async () => {
    const { agent, reasons } = setUp([...["Dropped", "One, ", "two, "].map(fault.truncated), says("three.")]);
    expect(await agent.run("Hi")).toMatchObject({ status: "completed", text: "One, two, three." });
    expect(reasons()).toEqual([ESCALATE, GO_ON, GO_ON]);
  });

  test("ends as a limit after three continuations", async () => {
    const { agent, reasons } = setUp(({ index }) => fault.truncated(`${index}`));
    expect(await agent.run("Hi")).toMatchObject({ status: "limit_reached", reason: "max_output_tokens", text: "1234" });
    expect(reasons()).toEqual([ESCALATE, GO_ON, GO_ON, GO_ON]);
  });

  test.each([
    [{ maxOutputTokens: 1000 }, 1000],
    [{ model: FALLBACK }, 64_000],
  ])("never escalates past %j", async (options, limit) => {
    const { agent, sent } = setUp([fault.truncated("One, "), says("two.")], options);
    expect((await agent.run("Hi")).text).toBe("One, two.");
    expect(sent("maxOutputTokens")).toEqual([limit, limit]);
  });

  test("in the middle of a write runs only the calls that were whole", async () => {
    const write = vi.fn(() => "ok");
    const cut = fault.truncated(together(callsTool("write", { n: 1 }), callsTool("write", { n: 2 })));
    const { agent } = setUp([cut, cut, says("Done")], { tools: [simpleTool("write", write)] });
    await agent.run("Hi");
    expect(write.mock.calls.map(([input]) => input)).toEqual([{ n: 1 }]);
  });
});

describe("requests that must change", () => {
  const tools = [simpleTool("t", () => "ok")];

  test("an output limit that does not fit beside the input is lowered, for that reply only", async () => {
    const { agent, sent, reasons } = setUp([fault.maxTokensOverflow(196_000), callsTool("t"), says("Done")], { tools });
    await agent.run("Hi");
    expect(sent("maxOutputTokens")).toEqual([64_000, 3000, 64_000]);
    expect(reasons()).toEqual(["max_output_tokens_fit", "next_turn"]);
  });

  test("in another process, a fallback still holds and an escalation is still taken back", async () => {
    const options = {
      store: memoryStore(),
      fallbackModel: "claude-opus-5-6",
      tools: [simpleTool("pay", () => "ok", { isDestructive: true })],
    };
    const first = setUp([...times(3, fault.overloaded()), fault.truncated("Cut"), callsTool("pay")], options);
    const { approvals } = await first.agent.session({ id: "s" }).run("Hi");
    const second = setUp([says("Done")], options);
    const session = second.agent.session({ id: "s" });
    await session.respond(approvals[0].id, { behavior: "allow" });
    await session.resume();
    expect(first.model.requests.at(-1).maxOutputTokens).toBe(128_000);
    expect(second.model.requests).toMatchObject([{ model: "claude-opus-5-6", maxOutputTokens: 64_000 }]);
  });

  test("with room for less than 3,000 tokens, it is an overflow", async () => {
    const recover = vi.fn();
    const { agent } = setUp([fault.maxTokensOverflow(196_001)], { deps: { recover } });
    await expect(agent.run("Hi")).rejects.toMatchObject({ code: "context_overflow" });
    expect(recover.mock.calls[0][0].failure).toMatchObject({ kind: "context_overflow", inputTokens: 196_001 });
  });

  test("a server whose figures keep changing is given up on", async () => {
    const { agent, model } = setUp(({ index }) => fault.maxTokensOverflow(150_000 + index));
    await expect(agent.run("Hi")).rejects.toMatchObject({ code: "max_tokens_overflow" });
    expect(model.requests).toHaveLength(11);
  });

  test.each([
    ["messages.3.content.0", ["First", "Third"]],
    ["messages.9.content.0", ["Third"]],
  ])("HIST-2 thinking that is rejected at %s is dropped for good", async (path, kept) => {
    const thought = (text) => together(thinks(text), callsTool("t"));
    const script = [thought("First"), thought("Second"), fault.staleThinking(path), thought("Third")];
    const { agent, model, reasons } = setUp([...script, says("Done"), says("Again")], { tools });
    const session = agent.session();
    await session.run("Hi");
    await session.run("More");
    const blocks = model.requests.at(-1).messages.flatMap(({ content }) => content);
    expect(blocks.flatMap((block) => block.thinking ?? [])).toEqual(kept);
    expect(reasons()).toContain("stale_thinking_dropped");
  });

  test("the same rejection fails the run when there is no thinking to drop", async () => {
    await expect(setUp([fault.staleThinking()]).agent.run("Hi")).rejects.toMatchObject({ code: "stale_thinking" });
  });

  test("a reply that the server could not hold to its schema is asked for three times", async () => {
    const { agent, model } = setUp(() => together(says("{"), { stopReason: "schema_enforcement_failed" }));
    await expect(agent.run("Hi")).rejects.toMatchObject({ code: "schema_enforcement_failed" });
    expect(model.requests).toHaveLength(3);
  });
});
