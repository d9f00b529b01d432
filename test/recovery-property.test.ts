import fc from "fast-check";
import { AgentError, createAgent } from "halyard";
import { callsTool, fault, says, scriptedModel, thinks, together } from "halyard/testing";
import { expect, test } from "vitest";
import { simpleTool } from "./support/index.js";

// For a long search: HALYARD_PROPERTY_RUNS=20000 HALYARD_PROPERTY_SEED=7 npx vitest run test/recovery-property
const numRuns = Number(process.env.HALYARD_PROPERTY_RUNS ?? 200);
const seed = Number(process.env.HALYARD_PROPERTY_SEED ?? 1);

const weighted = (...pairs) => fc.oneof(...pairs.map(([weight, arbitrary]) => ({ weight, arbitrary })));
const maybe = (arbitrary) => fc.option(arbitrary, { nil: undefined, freq: 2 });
const size = weighted([4, fc.integer({ min: 1, max: 40 })], [1, fc.integer({ min: 500, max: 4000 })]);

const part = fc.record({
  kind: fc.constantFrom("text", "read", "write", "write", "failing", "denied", "asking"),
  size,
});
const PASSING = ["overloaded", "serverError", "connectionReset", "endsEarly", "stalls", "pingsOnly", "truncated"];
const RARE = ["unauthorized", "staleThinking", "fastModeUnavailable", "maxTokensOverflow", "schema", "longWait"];
const FATAL = ["spendLimit", "refusal", "promptTooLong", "requestTooLarge"];
const step = fc.record({
  parts: fc.array(part, { minLength: 1, maxLength: 4 }),
  hasThinking: fc.boolean(),
  blockDelayMs: fc.constantFrom(0, 10, 40_000),
  isMidStream: fc.boolean(),
  faultName: weighted(
    [20, fc.constant(undefined)],
    [16, fc.constantFrom(...PASSING, "overloaded", "rateLimited")],
    [4, fc.constantFrom(...RARE)],
    [1, fc.constantFrom(...FATAL)],
  ),
});
const scenario = fc.record({
  steps: fc.array(step, { minLength: 1, maxLength: 20, size: "max" }),
  abortAtEvent: fc.option(fc.integer({ min: 1, max: 120 }), { nil: undefined, freq: 2 }),
  options: fc.record({
    model: fc.constantFrom("claude-sonnet-5-6", "claude-opus-5-5"),
    speed: maybe(fc.constant("fast")),
    fallbackModel: maybe(fc.constantFrom("claude-haiku-4-5", "claude-fable-5-2")),
    maxOutputTokens: maybe(fc.integer({ min: 100, max: 5000 })),
    maxBudgetUsd: maybe(fc.integer({ min: 1, max: 300 }).map((mills) => mills / 1000)),
    tokenBudget: maybe(fc.integer({ min: 100, max: 10_000 })),
    retry: fc.record({
      maxAttempts: maybe(fc.integer({ min: 1, max: 10 })),
      persistent: fc.boolean(),
      progressTimeoutMs: fc.constant(100_000),
    }),
  }),
});

function scripted({ parts, hasThinking, blockDelayMs, isMidStream, faultName }, index) {
  const blocks = parts.map(({ kind, size }, at) =>
    kind === "text" ? says("word ".repeat(size)) : callsTool(kind, { key: `${index}.${at}`, size }),
  );
  const reply = together(hasThinking ? thinks(`Step ${index}`) : {}, ...blocks, { blockDelayMs });
  if (faultName === undefined) return reply;
  if (faultName === "truncated") return fault.truncated(reply);
  if (faultName === "schema") return together(reply, { stopReason: "schema_enforcement_failed" });
  if (faultName === "longWait") return fault.rateLimited({ retryAfterMs: 600_000 });
  if (faultName === "maxTokensOverflow") return fault.maxTokensOverflow(190_000);
  const takesReply = isMidStream && (PASSING.includes(faultName) || faultName === "refusal");
  return takesReply ? fault[faultName]({ after: reply }) : fault[faultName]();
}

const ENDINGS = {
  completed: ["end_turn"],
  aborted: ["aborted"],
  limit_reached: ["max_output_tokens", "max_budget_usd"],
  failed: [
    ...["overloaded", "rate_limited", "server_error", "connection_failed", "stream_broken", "stream_stalled"],
    ...["authentication_failed", "spend_limit_reached", "refusal", "schema_enforcement_failed", "stale_thinking"],
    ...["context_overflow", "request_too_large", "fast_mode_unavailable"],
  ],
};

async function check({ steps, abortAtEvent, options }) {
  const written = [];
  const write = ({ key }) => `${written.push(key)} written`;
  const model = scriptedModel(
    ({ index, purpose }) => (purpose === "turn" && steps[index] ? scripted(steps[index], index) : says("Done.")),
    { keepRequests: false },
  );
  await using agent = createAgent({
    ...options,
    tools: [
      simpleTool("read", ({ size }) => "data ".repeat(size), { isReadOnly: true }),
      simpleTool("write", write),
      simpleTool("asking", write, { isDestructive: true }),
      simpleTool("denied", write, { checkPermissions: () => ({ behavior: "deny" }) }),
      simpleTool("failing", () => Promise.reject(new Error("Broken"))),
    ],
    canUseTool: () => ({ behavior: "allow" }),
    deps: { ...model.deps, random: () => 0.5 },
  });

  const session = agent.session();
  const controller = new AbortController();
  const events = [];
  try {
    for await (const event of session.stream("Work", { signal: controller.signal })) {
      if (events.push(event) === abortAtEvent) controller.abort();
    }
  } catch (error) {
    expect(error).toBeInstanceOf(AgentError);
    expect(events.at(-1)).toMatchObject({ status: "failed", reason: error.code });
  }
  const ended = events.at(-1);
  expect(ended.type).toBe("run_ended");
  expect(ENDINGS[ended.status], ended.message).toContain(ended.reason);
  expect(model.bill.costUsd).toBeLessThanOrEqual((options.maxBudgetUsd ?? Infinity) * 1.02);
  expect(model.deps.clock.pendingTimers).toBe(0);

  const replies = events.filter(({ type, origin }) => type === "message" && origin === "model");
  const calls = replies.flatMap(({ message }) => message.content.filter(({ type }) => type === "tool_use"));
  const resultsOf = ({ id }) => events.filter((event) => event.type === "tool_finished" && event.toolUseId === id);
  for (const call of calls) expect(resultsOf(call)).toHaveLength(1);

  const authorized = calls.filter(({ name }) => name === "write" || name === "asking");
  const keys = authorized.map(({ input }) => input.key);
  if (ended.status === "completed") expect(written).toEqual(keys);
  else expect(written).toEqual(keys.filter((key) => written.includes(key)));

  // Whatever happened, the session can go on.
  steps = [];
  await session.run("Go on");
  expect(model.rejections).toEqual([]);
  return ended;
}

test("random scripts with random faults and aborts keep every invariant", {
  timeout: 30_000 + numRuns * 100,
}, async () => {
  const seen = new Set();
  const property = fc.asyncProperty(scenario, async (input) => void seen.add((await check(input)).status));
  await fc.assert(property, { seed, numRuns });
  expect([...seen].sort()).toEqual(Object.keys(ENDINGS).sort());
});
