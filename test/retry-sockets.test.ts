import { once } from "node:events";
import { appendFileSync, readFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { setTimeout as delay } from "node:timers/promises";
import { Anthropic } from "@anthropic-ai/sdk";
import { callsTool, fault, says, startMockApi } from "halyard/testing";
import { describe, expect, onTestFinished, test } from "vitest";
import { httpAgent, resultsIn, simpleTool, tempFolder, testAgent } from "./support/index.js";

const after = says("Half an ans");
const quick = { baseDelayMs: 1 };

const frames = (...events) =>
  events.map((event) => `event: ${event.type}\ndata: ${JSON.stringify(event)}\n\n`).join("");
const OPENING = frames({ type: "message_start", message: { content: [], usage: { input_tokens: 1 } } });
const REST = frames(
  { type: "content_block_start", index: 0, content_block: { type: "text", text: "Done" } },
  { type: "content_block_stop", index: 0 },
  { type: "message_stop" },
);
const streaming = (response) => response.writeHead(200, { "content-type": "text/event-stream" });
const answer = (response) => streaming(response).end(OPENING + REST);

/** A server for what a script cannot say. It notes the socket of each request. */
async function rawServer(handle) {
  const sockets = [];
  const server = createServer((request, response) => {
    const index = sockets.push(request.socket) - 1;
    request.resume().on("end", () => handle(response, index));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void server.close().closeAllConnections());
  return { server, sockets, anthropic: { baseURL: `http://127.0.0.1:${server.address().port}`, apiKey: "test" } };
}

describe.each([
  ["our own transport", (options) => options],
  ["a host's fetch", (options) => ({ ...options, fetch: (url, init) => fetch(url, init) })],
  ["a host's client", (options) => new Anthropic(options)],
])("through %s", (_, connect) => {
  test.each([
    ["NET-4 a short rate limit", fault.rateLimited({ retryAfterMs: 5 }), "rate_limited"],
    ["an overload", fault.overloaded(), "overloaded"],
    ["a reset before the headers", fault.connectionReset(), "connection_failed"],
    ["NET-3 an overload in mid-stream", fault.overloaded({ after }), "overloaded"],
    ["NET-3 a reset in mid-stream", fault.connectionReset({ after }), "connection_failed"],
    ["NET-3 an end without message_stop", fault.endsEarly({ after }), "stream_broken"],
    ["NET-1 silence", fault.stalls({ after }), "stream_stalled", { idleTimeoutMs: 400 }],
    ["NET-1 no headers", () => new Promise(() => {}), "stream_stalled", { idleTimeoutMs: 400 }],
    ["NET-1 only pings", fault.pingsOnly(), "stream_stalled", { progressTimeoutMs: 400 }],
  ])("%s is retried, and history holds the answer once", async (_name, step, kind, deadlines) => {
    await using api = await startMockApi([step, says("The answer")]);
    const { agent, eventsOf } = testAgent({ anthropic: connect(api.anthropic), retry: { ...quick, ...deadlines } });
    const session = agent.session();
    expect((await session.run("Hi")).text).toBe("The answer");
    expect(eventsOf("attempt_discarded")).toMatchObject([{ failure: { kind } }]);
    expect(eventsOf("retry_scheduled")).toHaveLength(1);
    expect(await session.messages()).toHaveLength(2);
  });

  test("repeated broken streams fall back to a whole reply", async () => {
    await using api = await startMockApi(({ request }) =>
      request.stream ? fault.endsEarly({ after }) : says("Whole"),
    );
    const { agent } = testAgent({ anthropic: connect(api.anthropic), retry: quick });
    expect((await agent.run("Hi")).text).toBe("Whole");
    expect(api.requests.map(({ stream }) => stream)).toEqual([true, true, false]);
  });

  test.each([frames({ type: "ping" }), ": still here\n\n"])("NET-1 %j keeps a quiet stream alive", async (sign) => {
    const { anthropic, sockets } = await rawServer(async (response) => {
      streaming(response).write(OPENING);
      for (let beat = 0; beat < 16; beat++) await delay(40).then(() => response.write(sign));
      response.end(REST);
    });
    const { agent } = testAgent({ anthropic: connect(anthropic), retry: { idleTimeoutMs: 500 } });
    expect((await agent.run("Hi")).text).toBe("Done");
    expect(sockets).toHaveLength(1);
  });

  test("a 401 asks for the key again", async () => {
    await using api = await startMockApi([fault.unauthorized(), says("Done")]);
    const keys = ["expired", "fresh"];
    const { agent } = testAgent({ anthropic: connect({ baseURL: api.baseURL, apiKey: async () => keys.shift() }) });
    await agent.run("Hi");
    expect(api.headers.map(({ authorization }) => authorization)).toEqual(["Bearer expired", "Bearer fresh"]);
  });
});

test("a 401 renews a cached token that has not yet expired", async () => {
  await using api = await startMockApi([fault.unauthorized(), says("Done")]);
  const tokens = ["revoked", "fresh"];
  const credentials = async () => ({ token: tokens.shift(), expiresAt: Date.now() / 1000 + 3600 });
  await testAgent({ anthropic: { baseURL: api.baseURL, credentials } }).agent.run("Hi");
  expect(api.headers.map(({ authorization }) => authorization)).toEqual(["Bearer revoked", "Bearer fresh"]);
});

test.each([
  ["an early end", (response) => streaming(response).end(OPENING)],
  ["a reset", (response) => response.socket.resetAndDestroy()],
  ["a stall", (response) => streaming(response).write(OPENING)],
  ["a broken JSON reply", (response) => response.writeHead(200).write("{", () => response.destroy())],
])("after %s the retry takes a new connection, though others sit idle", async (_, breakOff) => {
  const warming = [];
  const { anthropic, sockets } = await rawServer((response, index) => {
    if (index === 3) breakOff(response);
    else if (index > 3) answer(response);
    else if (warming.push(response) === 3) for (const held of warming) answer(held);
  });
  const { agent } = testAgent({ anthropic, retry: { ...quick, idleTimeoutMs: 600 } });
  await Promise.all([agent.run("Hi"), agent.run("Hi"), agent.run("Hi")]);
  expect((await agent.run("Hi")).text).toBe("Done");
  expect(sockets.slice(0, 3)).toContain(sockets[3]);
  expect(sockets.slice(0, 4)).not.toContain(sockets[4]);
});

test("a broken pipe while a large request is being sent is retried", async () => {
  const { anthropic, server } = await rawServer(answer);
  server.once("connection", (socket) => socket.destroy());
  const models = { big: { contextWindow: 100_000_000 } };
  const { agent, eventsOf } = testAgent({ anthropic, model: "big", models, retry: quick });
  expect((await agent.run("word ".repeat(1_000_000))).text).toBe("Done");
  expect(eventsOf("retry_scheduled")).toMatchObject([{ failure: { kind: "connection_failed" } }]);
});

test("the client's own timeout is retried", async () => {
  const { agent, eventsOf } = await httpAgent([() => new Promise(() => {}), says("Done")], {
    anthropic: { timeout: 400 },
    retry: quick,
  });
  expect((await agent.run("Hi")).text).toBe("Done");
  expect(eventsOf("retry_scheduled")).toMatchObject([{ failure: { kind: "connection_failed" } }]);
});

test("NET-2 a line is appended once through a dropped stream and a fallback", async () => {
  const file = join(tempFolder(), "lines.txt");
  const append = callsTool("append");
  const overloads = [fault.overloaded(), fault.overloaded({ after }), fault.overloaded()];
  const { agent, api } = await httpAgent([fault.connectionReset({ after: append }), append, ...overloads, says("Ok")], {
    tools: [simpleTool("append", () => appendFileSync(file, "line\n") ?? "Appended")],
    fallbackModel: "claude-opus-5-6",
    retry: quick,
  });
  await agent.run("Hi");
  expect(readFileSync(file, "utf8")).toBe("line\n");
  expect(api.requests.at(-1).model).toBe("claude-opus-5-6");
  expect(resultsIn(api.requests.at(-1))).toMatchObject([{ content: "Appended" }]);
});

test("NET-4 a three-hour wait fails at once", async () => {
  const { agent } = await httpAgent([fault.rateLimited({ retryAfterMs: 3 * 60 * 60_000 })]);
  const message = expect.stringContaining("The limit resets at");
  await expect(agent.run("Hi")).rejects.toMatchObject({ code: "rate_limited", message });
});
