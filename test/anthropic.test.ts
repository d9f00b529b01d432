import { once } from "node:events";
import { createServer } from "node:http";
import { Anthropic } from "@anthropic-ai/sdk";
import { createAgent } from "halyard";
import { modelTable } from "halyard/anthropic";
import { callsTool, fault, says, startMockApi, thinks, together } from "halyard/testing";
import { HttpResponse, http } from "msw";
import { setupServer } from "msw/node";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { httpAgent, simpleTool } from "./support/index.js";

const tools = [simpleTool("look", () => "café 😀")];
const conversation = [together(thinks("Hm"), callsTool("look", { n: 1 })), says("Done")];
const sse = (...events) => events.map((event) => `event: ${event.type}\ndata: ${JSON.stringify(event)}\n\n`).join("");
const hello = sse(
  { type: "message_start", message: { content: [{ type: "text", text: "Hello" }] } },
  { type: "message_stop" },
);

/** Only the adapter is under test here, so the first failure is final. */
const firstFailure = {
  name: "first-failure",
  handlers: [
    {
      point: "observe",
      handle: (event, run) =>
        event.type === "attempt_discarded" &&
        run.stop({
          status: "failed",
          reason: event.failure.kind,
          message: event.failure.message,
          cause: event.failure,
        }),
    },
  ],
};

async function serve(handler) {
  const server = createServer(handler);
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void server.close().closeAllConnections());
  return { server, anthropic: { baseURL: `http://127.0.0.1:${server.address().port}`, apiKey: "k" } };
}

test("our own transport, a host's fetch and an injected client all send the same requests", async () => {
  const ownFetch = vi.fn(fetch);
  const sent = [];
  for (const connect of [
    (options) => options,
    (options) => ({ ...options, fetch: ownFetch }),
    (options) => new Anthropic(options),
  ]) {
    await using api = await startMockApi(conversation);
    await using agent = createAgent({ anthropic: connect(api.anthropic), tools, systemPrompt: "Be brief." });
    expect((await agent.run("Go")).text).toBe("Done");
    api.assertDrained();
    sent.push(api.requests);
  }
  expect(sent[1]).toEqual(sent[0]);
  expect(sent[2]).toEqual(sent[0]);
  expect(ownFetch).toHaveBeenCalledTimes(2);
  expect(sent[0][1]).toMatchObject({ model: "claude-sonnet-5-6", max_tokens: 64_000, system: [{ cache_control: {} }] });
  expect(sent[0][1].messages.at(-1).content.at(-1).cache_control).toEqual({ type: "ephemeral" });
});

test.each([
  ["a key", {}, {}],
  ["a token", { apiKey: undefined, authToken: "token" }, {}],
  ["a key that ends in a line break", { apiKey: "key\n" }, {}],
  ["a key from the environment", { apiKey: undefined }, { ANTHROPIC_API_KEY: " key " }],
  ["headers of the host's", { defaultHeaders: { "x-team": "a", accept: null } }, {}],
  ["headers from the environment", {}, { ANTHROPIC_CUSTOM_HEADERS: "x-team: b" }],
])("with %s, our own transport sends the headers that the SDK builds", async (_, anthropic, env) => {
  onTestFinished(() => void vi.unstubAllEnvs());
  for (const [name, value] of Object.entries(env)) vi.stubEnv(name, value);
  const { agent, api } = await httpAgent([says("Hi")], { anthropic });
  await agent.run("Hi");

  const client = new Anthropic({ ...api.anthropic, ...anthropic });
  const { req } = await client.buildRequest({ method: "post", path: "/v1/messages", body: {} });
  const meaningful = (headers) =>
    headers.filter(([name]) => !/^(x-stainless-|host$|connection$|content-length$)/.test(name));
  expect(meaningful(Object.entries(api.headers[0]).sort())).toEqual(meaningful([...req.headers]));
});

test("msw intercepts requests, and rate-limit headers become an event", async () => {
  const headers = {
    "content-type": "text/event-stream",
    "anthropic-ratelimit-requests-limit": "50",
    "anthropic-ratelimit-requests-remaining": "49",
    "anthropic-ratelimit-requests-reset": "2027-01-02T00:00:00Z",
  };
  const server = setupServer(
    http.post("http://127.0.0.1:9/proxy/v1/messages", async ({ request }) => {
      expect((await request.json()).messages).toHaveLength(1);
      return new HttpResponse(hello, { headers });
    }),
  );
  server.listen({ onUnhandledRequest: "error" });
  onTestFinished(() => server.close());
  const agent = createAgent({ anthropic: { apiKey: "k", baseURL: "http://127.0.0.1:9/proxy" } });
  const onLimits = vi.fn();
  agent.on("rate_limit", onLimits);
  expect((await agent.run("Hi")).text).toBe("Hello");
  expect(onLimits.mock.calls[0][0].limits).toEqual({
    requests: { limit: 50, remaining: 49, resetAt: Date.UTC(2027, 0, 2) },
  });
});

test("a dispatcher that the host has set for fetch, as for a proxy, is used", async () => {
  const { agent, api } = await httpAgent(() => says("Hi"));
  await agent.run("Direct");
  const key = Symbol.for("undici.globalDispatcher.1");
  const stock = globalThis[key];
  const dispatch = vi.fn((...args) => Object.getPrototypeOf(stock).dispatch.apply(stock, args));
  stock.dispatch = dispatch;
  onTestFinished(() => void delete stock.dispatch);
  await agent.run("Dispatched");
  expect(api.headers.map((headers) => headers["sec-fetch-mode"])).toEqual([undefined, "cors"]);
});

test("turns reuse one connection, and a redirect is followed", async () => {
  const { server, anthropic } = await serve((request, response) => {
    request.resume();
    if (request.url.startsWith("/moved")) response.writeHead(307, { location: "/v1/messages" }).end();
    else response.writeHead(200, { "content-type": "text/event-stream" }).end(hello);
  });
  const connected = vi.fn();
  server.on("connection", connected);
  const session = createAgent({ anthropic }).session();
  for (const prompt of ["1", "2", "3"]) await session.run(prompt);
  expect(connected).toHaveBeenCalledOnce();
  expect(
    (await createAgent({ anthropic: { ...anthropic, baseURL: `${anthropic.baseURL}/moved` } }).run("Hi")).text,
  ).toBe("Hello");
});

test("an abort closes the connection", async () => {
  const controller = new AbortController();
  const closed = vi.fn();
  const { anthropic } = await serve((_, response) => {
    response.on("close", closed).writeHead(200, { "content-type": "text/event-stream" });
    response.write(hello.split("event: message_stop")[0]);
  });
  const agent = createAgent({ anthropic });
  agent.on("text_delta", () => controller.abort());
  expect((await agent.run("Hi", { signal: controller.signal })).status).toBe("aborted");
  await vi.waitFor(() => expect(closed).toHaveBeenCalled());
});

test("a server that is not the API is named as the problem", async () => {
  const { anthropic } = await serve((_, response) =>
    response.writeHead(200, { "content-type": "text/html" }).end("<p>"),
  );
  await expect(createAgent({ anthropic }).run("Hi")).rejects.toThrow(/text\/html.*baseURL/);
});

test("a missing key says how to set one", async () => {
  const agent = createAgent({ anthropic: { baseURL: "http://127.0.0.1:9" } });
  await expect(agent.run("Hi")).rejects.toMatchObject({
    code: "authentication_failed",
    message: expect.stringContaining("ANTHROPIC_API_KEY"),
  });
});

describe.each([
  ["our own client", (options) => options],
  ["an injected client", (options) => new Anthropic(options)],
])("failures through %s", (_, connect) => {
  const after = says("Some text");
  test.each([
    [fault.overloaded(), { kind: "overloaded", status: 529 }],
    [fault.overloaded({ after }), { kind: "overloaded" }],
    [fault.rateLimited({ retryAfterMs: 1500 }), { kind: "rate_limited", retryAfterMs: 1500 }],
    [fault.spendLimit(), { kind: "spend_limit_reached" }],
    [fault.unauthorized(), { kind: "authentication_failed" }],
    [fault.promptTooLong(210, 200), { kind: "context_overflow", inputTokens: 210, limitTokens: 200 }],
    [fault.requestTooLarge(), { kind: "request_too_large" }],
    [fault.mediaRejected("messages.0.content.1"), { kind: "media_rejected", paths: ["messages.0.content.1"] }],
    [fault.staleThinking(), { kind: "stale_thinking", paths: ["messages.1.content.0"] }],
    [fault.connectionReset(), { kind: "connection_failed" }],
    [fault.connectionReset({ after }), { kind: "connection_failed" }],
    [fault.endsEarly({ after }), { kind: "stream_broken" }],
  ])("%# is classified, and the SDK does not retry it", async (step, failure) => {
    await using api = await startMockApi([step]);
    const agent = createAgent({ anthropic: connect(api.anthropic), extensions: [firstFailure] });
    await expect(agent.run("Go")).rejects.toMatchObject({ code: failure.kind, cause: failure });
    api.assertDrained();
  });
});

test.each([
  ["claude-sonnet-5-6", { type: "enabled", budgetTokens: 2000 }, "xhigh", { type: "adaptive" }, "xhigh"],
  ["claude-sonnet-5-6", { type: "disabled" }, undefined, undefined, undefined],
  [
    "claude-sonnet-4-6",
    { type: "enabled", budgetTokens: 2000 },
    "xhigh",
    { type: "enabled", budget_tokens: 2000 },
    "high",
  ],
  ["claude-haiku-4-5-20251001", { type: "adaptive" }, "max", { type: "enabled", budget_tokens: 16_000 }, undefined],
  ["claude-haiku-5-5", { type: "disabled" }, "low", { type: "disabled" }, "low"],
  ["some-other-model", { type: "adaptive" }, "high", undefined, undefined],
])("thinking and effort are fitted to %s", async (model, thinking, effort, sentThinking, sentEffort) => {
  const { agent, api } = await httpAgent(conversation, { model, thinking, effort, tools });
  await agent.run("Go");
  api.assertDrained();
  expect([api.requests[1].thinking, api.requests[1].output_config?.effort]).toEqual([sentThinking, sentEffort]);
});

test("the model table knows cloud ids, and takes overrides", () => {
  const factsOf = modelTable({ "claude-opus-5-6": { contextWindow: 5 } });
  expect(factsOf("us.anthropic.claude-haiku-4-5-20251001-v1:0")).toEqual({
    ...factsOf("claude-haiku-4-5"),
    cacheDiagnostics: false,
    threads: false,
  });
  expect(factsOf("claude-haiku-4-5@20251001").prices.input).toBe(1);
  expect(factsOf("claude-opus-5-6")).toMatchObject({ contextWindow: 5, prices: { input: 4 } });
  expect(factsOf("constructor")).toMatchObject({ bindsThinking: true, maxToolNameLength: 64 });
});
