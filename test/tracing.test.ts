import { context, SpanStatusCode } from "@opentelemetry/api";
import { AsyncLocalStorageContextManager } from "@opentelemetry/context-async-hooks";
import { MeterProvider, MetricReader } from "@opentelemetry/sdk-metrics";
import { BasicTracerProvider } from "@opentelemetry/sdk-trace-base";
import { memoryStore } from "halyard";
import { openTelemetry } from "halyard/otel";
import { callsTool, fault, says } from "halyard/testing";
import { expect, onTestFinished, test } from "vitest";
import { scriptedAgent, simpleTool } from "./support/index.js";

class Reader extends MetricReader {
  async onShutdown() {}
  async onForceFlush() {}
}

/** The test fails if it leaves a span open. */
function traced(script, options = {}, { hasContextManager = true, ...settings } = {}) {
  if (hasContextManager) context.setGlobalContextManager(new AsyncLocalStorageContextManager().enable());
  const spans = [];
  const tracer = new BasicTracerProvider({
    spanProcessors: [{ onStart: (span) => spans.push(span), onEnd() {} }],
  }).getTracer("test");
  const reader = new Reader();
  const meter = new MeterProvider({ readers: [reader] }).getMeter("test");
  onTestFinished(() => {
    context.disable();
    expect(spans.filter(({ ended }) => !ended).map(({ name }) => name)).toEqual([]);
  });
  const pathOf = (span) => {
    const parent = spans.find((other) => other.spanContext().spanId === span.parentSpanContext?.spanId);
    return `${parent ? `${pathOf(parent)} > ` : ""}${span.name.replace(/ claude.*/, "")}`;
  };
  const points = async (name) =>
    (await reader.collect()).resourceMetrics.scopeMetrics[0].metrics.find(({ descriptor }) => descriptor.name === name)
      .dataPoints;
  const extensions = [openTelemetry({ tracer, meter, ...settings }), ...(options.extensions ?? [])];
  return {
    ...scriptedAgent(script, { ...options, extensions }),
    tracer,
    spans,
    points,
    paths: () => spans.map(pathOf),
  };
}

const inSpan = (tracer, name, work) =>
  tracer.startActiveSpan(name, (span) => Promise.resolve(work()).finally(() => span.end()));
const sum = (points) => points.reduce((total, { value }) => total + value, 0);
const delegation = [
  callsTool("Agent", { description: "Look", prompt: "Look", subagent_type: "scout" }),
  says("Found"),
  says("Done"),
];
const agents = { scout: { description: "Looks", prompt: "You look." } };

test("a run goes under the host's span, and a tool's own spans under its call", async () => {
  const tools = [simpleTool("lookup", () => inSpan(tracer, "query", () => "PRIVATE"), { isReadOnly: true })];
  const script = [fault.overloaded({ after: says("Ha") }), callsTool("lookup", { q: "PRIVATE" }), says("PRIVATE")];
  const { agent, tracer, spans, paths, points } = traced(script, { tools }, { agentName: "support" });
  const { usage, costUsd, sessionId } = await inSpan(tracer, "host", () => agent.run("PRIVATE"));

  const run = "host > invoke_agent support";
  expect(paths()).toEqual([
    "host",
    run,
    `${run} > chat`,
    `${run} > execute_tool lookup`,
    `${run} > execute_tool lookup > query`,
    `${run} > chat`,
  ]);
  const inputTokens = usage.inputTokens + usage.cacheReadTokens + usage.cacheWriteTokens;
  expect(spans[1].attributes).toMatchObject({
    "gen_ai.conversation.id": sessionId,
    "gen_ai.usage.input_tokens": inputTokens,
  });
  expect(spans[1].events.map(({ name }) => name)).toEqual(["halyard.retry_scheduled"]);
  expect(spans[2].attributes).toMatchObject({
    "gen_ai.provider.name": "anthropic",
    "gen_ai.response.finish_reasons": ["tool_use"],
  });
  expect(JSON.stringify(spans.map(({ attributes, events, status }) => [attributes, events, status]))).not.toContain(
    "PRIVATE",
  );
  expect(sum(await points("gen_ai.client.inference.usage.input_tokens"))).toBe(inputTokens);
  expect(sum(await points("halyard.cost"))).toBeCloseTo(costUsd, 9);
  expect((await points("gen_ai.client.inference.duration"))[0].value.count).toBe(2);
  expect((await points("gen_ai.execute_tool.duration"))[0].attributes["gen_ai.tool.name"]).toBe("lookup");
});

test("runs that queue on one session each go under their own caller", async () => {
  const { agent, tracer, paths } = traced(() => says("Hi"));
  const session = agent.session();
  await Promise.all(["a", "b"].map((name) => inSpan(tracer, name, () => session.run(name))));
  expect(paths().filter((path) => path.endsWith("chat"))).toEqual([
    "a > invoke_agent > chat",
    "b > invoke_agent > chat",
  ]);
});

test.each([
  [true, "invoke_agent > execute_tool Agent > invoke_agent scout > chat"],
  [false, "invoke_agent > invoke_agent scout > chat"],
])("a subagent is nested, and its tokens count once (context manager: %s)", async (hasContextManager, path) => {
  const { agent, paths, points } = traced(delegation, { agents }, { hasContextManager });
  const { usage } = await agent.run("Go");
  expect(paths()).toContain(path);
  expect(sum(await points("gen_ai.client.inference.usage.output_tokens"))).toBe(usage.outputTokens);
});

test("content is there on request, redacted", async () => {
  const extensions = [
    { name: "mask", handlers: [{ point: "redact", handle: (text) => text.replaceAll("4242", "####") }] },
  ];
  const tools = [simpleTool("card", () => "Card 4242")];
  const { agent, spans } = traced(
    [callsTool("card", { n: "4242" }), says("It is 4242")],
    { tools, extensions },
    { captureContent: true },
  );
  await agent.run("Which card?");
  const [, first, tool, last] = spans.map(({ attributes }) => attributes);
  expect(first["gen_ai.input.messages"]).toContain("Which card?");
  expect(tool).toMatchObject({ "gen_ai.tool.call.arguments": '{"n":"####"}', "gen_ai.tool.call.result": "Card ####" });
  expect(JSON.parse(last["gen_ai.output.messages"])[0].parts).toEqual([{ type: "text", content: "It is ####" }]);
});

test("failures are errors, by type", async () => {
  const tools = [simpleTool("boom", () => Promise.reject(new Error("PRIVATE")))];
  const { agent, spans } = traced([callsTool("boom"), fault.spendLimit()], { tools });
  await expect(agent.run("Go")).rejects.toThrow();
  const errors = spans.filter(({ status }) => status.code === SpanStatusCode.ERROR).map(({ status }) => status.message);
  expect(errors).toEqual(["spend_limit_reached", "tool_error", "spend_limit_reached"]);
});

test("a pause ends the span, and resuming starts another of the same run", async () => {
  const { agent, spans } = traced([callsTool("pay"), says("Paid")], {
    tools: [simpleTool("pay", () => "ok", { isDestructive: true })],
  });
  const { session, approvals } = await agent.run("Go");
  await session.respond(approvals[0].id, { behavior: "allow" });
  await session.resume();
  const runs = spans.filter(({ name }) => name === "invoke_agent").map(({ attributes }) => attributes);
  expect(runs.map((run) => run["halyard.run.status"])).toEqual(["paused", "completed"]);
  expect(runs[0]["halyard.run.id"]).toBe(runs[1]["halyard.run.id"]);
});

test("leaving a stream ends the span of a tool that never returns", async () => {
  const hang = simpleTool("hang", (_, { progress }) => new Promise(() => progress("Started")));
  const { agent, spans } = traced([callsTool("hang")], { tools: [hang] });
  for await (const { type } of agent.stream("Go")) if (type === "tool_progress") break;
  expect(spans.map(({ ended }) => ended)).toEqual([true, true, true]);
});

test("a run whose log cannot be written still ends its span", async () => {
  const store = memoryStore();
  const tools = [simpleTool("vanish", () => (isBroken = true))];
  let isBroken = false;
  const acquire = async (...args) => {
    const lease = await store.acquire(...args);
    const append = lease.append.bind(lease);
    return Object.assign(lease, {
      append: (entries) => (isBroken ? Promise.reject(new Error("Disk full")) : append(entries)),
    });
  };
  const broken = new Proxy(store, {
    get: (target, name) => (name === "acquire" ? acquire : target[name]?.bind?.(target)),
  });
  const { agent, spans } = traced([callsTool("vanish"), says("Done")], { tools, store: broken });
  await expect(agent.run("Go")).rejects.toThrow("Disk full");
  expect(spans[0].status.code).toBe(SpanStatusCode.ERROR);
});
