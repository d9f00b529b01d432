import { spawn } from "node:child_process";
import { once } from "node:events";
import { createInterface } from "node:readline";
import { createMcpHandler, WebStandardStreamableHTTPServerTransport } from "@modelcontextprotocol/server";
import { callsTool, says } from "halyard/testing";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { WebSocketServer } from "ws";
import { scriptedAgent } from "./support/index.js";
import { EVERYTHING, fixtureServer, mcpAgent, serve, serverWith, startEverything, text } from "./support/mcp.js";

vi.setConfig({ testTimeout: 60_000 });

/** Gives each WebSocket a stdio server of its own. */
async function overWebSocket(args: string[]) {
  const { origin, server } = await serve(() => new Response(null, { status: 426 }));
  const seen = [];
  new WebSocketServer({ server }).on("connection", (socket, request) => {
    seen.push({ socket, headers: request.headers });
    const child = spawn(process.execPath, args, { stdio: ["pipe", "pipe", "ignore"] });
    onTestFinished(() => void child.kill());
    createInterface({ input: child.stdout }).on("line", (line) => socket.send(line));
    socket.on("message", (data) => child.stdin.write(`${data}\n`)).on("error", () => {});
  });
  return { entry: { type: "ws", url: origin.replace("http", "ws") }, seen };
}

const transports = {
  stdio: async () => ({ entry: { command: process.execPath, args: [EVERYTHING, "stdio"] } }),
  http: () => startEverything("streamableHttp"),
  sse: () => startEverything("sse"),
  ws: () => overWebSocket([EVERYTHING, "stdio"]),
};

test.each(Object.keys(transports))("server-everything works over %s", async (transport) => {
  const onElicitation = vi.fn(() => ({ action: "accept", content: { name: "Ada" } }));
  const { entry } = await transports[transport]();
  const { call, model, eventsOf } = mcpAgent({ all: entry }, { mcp: { onElicitation } });

  expect((await call("mcp__all__get-sum", { a: 2, b: 3 })).text).toBe("The sum of 2 and 3 is 5.");
  expect(eventsOf("session_started")[0].servers).toEqual(["all"]);
  expect(JSON.stringify(model.requests[0].messages)).toContain("Everything Server");

  const { content } = await call("mcp__all__get-tiny-image");
  expect(content.filter(({ type }) => type === "image")).toMatchObject([{ source: { media_type: "image/png" } }]);

  await call("mcp__all__trigger-long-running-operation", { duration: 0.2, steps: 2 });
  expect(eventsOf("tool_progress")[0].progress).toEqual({ progress: 1, total: 2 });

  expect((await call("mcp__all__trigger-elicitation-request")).text).toContain("Name: Ada");
  expect(onElicitation.mock.calls[0][0]).toMatchObject({ server: "all", mode: "form", sessionId: expect.any(String) });

  const [{ resources, templates }] = JSON.parse((await call("ListMcpResourcesTool")).text);
  expect(templates).not.toEqual([]);
  expect((await call("ReadMcpResourceTool", { server: "all", uri: resources[0].uri })).text).toContain("# Everything");
});

describe("MCP-3: a remote server that restarts", () => {
  test.each(["streamableHttp", "sse"])(
    "fails the pending call over %s, and later calls reconnect",
    async (transport) => {
      const first = await startEverything(transport);
      const { agent, call } = mcpAgent({ all: first.entry });
      const stopListening = agent.on("tool_progress", () => void first.stop());
      const cut = await call("mcp__all__trigger-long-running-operation", { duration: 300, steps: 3000 });
      stopListening();
      expect(cut).toMatchObject({ is_error: true, text: expect.stringContaining("outcome is unknown") });

      await startEverything(transport, first.port);
      expect((await call("mcp__all__echo", { message: "again" })).text).toBe("Echo: again");
    },
  );

  test("calls that get 404 for their session run once each, in a new one, which is ended on close", async () => {
    const sessions = new Map();
    const ran = [];
    const { origin } = await serve(async (request) => {
      const id = request.headers.get("mcp-session-id");
      if (id) return sessions.get(id)?.handleRequest(request) ?? new Response("Unknown session", { status: 404 });
      const transport = new WebStandardStreamableHTTPServerTransport({
        sessionIdGenerator: () => crypto.randomUUID(),
        onsessioninitialized: (sessionId) => void sessions.set(sessionId, transport),
        onsessionclosed: (sessionId) => void sessions.delete(sessionId),
      });
      await serverWith(["pay"], ({ input }) => text(`Paid ${ran.push(input.order)}`)).connect(transport);
      return transport.handleRequest(request);
    });
    const { agent, call } = mcpAgent({ bank: { type: "http", url: origin } });
    await call("mcp__bank__pay", { order: "A" });
    sessions.clear();
    await Promise.all(["B", "C"].map((order) => call("mcp__bank__pay", { order })));

    expect(ran.sort()).toEqual(["A", "B", "C"]);
    expect(sessions.size).toBe(1);
    await agent.close();
    expect(sessions.size).toBe(0);
  });

  test("a WebSocket that drops is opened again, with its headers, and closed with the agent", async () => {
    const { entry, seen } = await overWebSocket(fixtureServer().entry.args);
    const { agent, call } = mcpAgent({ local: { ...entry, headers: { "X-Key": "k1" } } });
    await call("mcp__local__pid");
    seen[0].socket.once("message", () => seen[0].socket.terminate());
    expect((await call("mcp__local__hang")).text).toContain("outcome is unknown");
    expect((await call("mcp__local__pid")).text).toMatch(/^\d+$/);
    expect(seen.map(({ headers }) => headers["x-key"])).toEqual(["k1", "k1"]);
    await Promise.all([agent.close(), once(seen[1].socket, "close")]);
  });
});

test("a server that speaks only the protocol of 2026 works, list changes included", async () => {
  const tools = ["first"];
  const handler = createMcpHandler(() => serverWith(tools), { legacy: "reject" });
  const { origin } = await serve((request) => handler.fetch(request));
  const { agent, call, toolNames } = mcpAgent({ modern: { type: "http", url: origin } });
  expect((await call("mcp__modern__first", { n: 1 })).text).toBe('{"name":"first","input":{"n":1}}');

  tools.push("second");
  handler.notify.toolsChanged();
  await vi.waitFor(async () => {
    await agent.run("Hi");
    expect(toolNames()).toContain("mcp__modern__second");
  }, 10_000);
});

test("a stdio server that refuses the older handshake gets the newer", async () => {
  const source = `
    import { McpServer } from "@modelcontextprotocol/server";
    import { serveStdio } from "@modelcontextprotocol/server/stdio";
    serveStdio(() => {
      const server = new McpServer({ name: "modern", version: "1" });
      server.registerTool("hi", {}, () => ({ content: [{ type: "text", text: "Hello" }] }));
      return server;
    }, { legacy: "reject" });`;
  const { call } = mcpAgent({ modern: { command: process.execPath, args: ["--input-type=module", "-e", source] } });
  expect((await call("mcp__modern__hi")).text).toBe("Hello");
});

test.each([
  ["http", 401, "mcp.oauth.authorize"],
  ["sse", 401, "mcp.oauth.authorize"],
  ["http", 500, "HTTP 500"],
  ["sse", 404, "404"],
  ["ws", 403, "could not be opened"],
])("a %s server that answers %i is a warning", async (type, status, expected) => {
  const { origin } = await serve(() => new Response("No", { status }));
  const { agent, warnings } = mcpAgent({ remote: { type, url: origin } });
  expect((await agent.run("Hi")).status).toBe("completed");
  expect(warnings()).toEqual([expect.stringContaining(expected)]);
});

describe("a message past 32 MiB is refused, and the next call works", () => {
  const big = () => serverWith(["big"], ({ input }) => text("x".repeat(input.chars)));
  const entries = {
    stdio: async () => fixtureServer().entry,
    ws: async () => (await overWebSocket(fixtureServer().entry.args)).entry,
    http: async () => ({ type: "http", url: (await serve(createMcpHandler(big).fetch)).origin }),
  };
  test.each(Object.keys(entries))("over %s", async (transport) => {
    const { call } = mcpAgent({ local: await entries[transport]() });
    expect((await call("mcp__local__big", { chars: 33 * 2 ** 20 })).text).toContain("more than 32 MiB");
    expect((await call("mcp__local__big", { chars: 3 })).text).toBe("xxx");
  });
});

test("aborting a run cancels its call at the server", async () => {
  const { entry, notes } = fixtureServer();
  const options = { mcpServers: { local: entry }, mcp: { startupWaitMs: 30_000 }, permissionMode: "bypassPermissions" };
  const { agent } = scriptedAgent([callsTool("mcp__local__hang"), says("Never")], options);
  const controller = new AbortController();
  const running = agent.run("Go", { signal: controller.signal });
  await vi.waitFor(() => expect(notes()).toContain("call hang"), 30_000);
  controller.abort();
  expect((await running).status).toBe("aborted");
  await vi.waitFor(() => expect(notes()).toContain("cancelled"), 10_000);
});

test("`timeout` ends a call, and says that it may have run", async () => {
  const { call } = mcpAgent({ local: { ...fixtureServer().entry, timeout: 50 } });
  expect((await call("mcp__local__hang")).text).toMatch(/no answer within 50 ms\n.*may have run/);
});
