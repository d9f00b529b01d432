import { fork } from "node:child_process";
import { once } from "node:events";
import { existsSync, readFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { Readable } from "node:stream";
import { buffer } from "node:stream/consumers";
import { fileURLToPath } from "node:url";
import { Server } from "@modelcontextprotocol/server";
import { textOf } from "halyard/core";
import { callsTool, says } from "halyard/testing";
import { onTestFinished } from "vitest";
import { resultsIn, scriptedAgent, tempFolder } from "./index.js";

export const fixture = (name: string) => fileURLToPath(new URL(`../fixtures/mcp/${name}`, import.meta.url));
export const EVERYTHING = fileURLToPath(
  new URL("../../node_modules/@modelcontextprotocol/server-everything/dist/index.js", import.meta.url),
);
export const text = (value: string) => ({ content: [{ type: "text", text: value }] });

/** An agent that allows every call. A prompt such as `["tool", { … }]` makes its model call that tool. */
export function mcpAgent(mcpServers, options = {}) {
  const script = ({ request }) => {
    const last = request.messages.findLast(({ role }) => role === "user").content;
    const order = last.findLast((block) => block.text?.startsWith('["'));
    return order ? callsTool(...JSON.parse(order.text)) : says("Done.");
  };
  const made = scriptedAgent(script, {
    mcpServers,
    canUseTool: () => ({ behavior: "allow" }),
    ...options,
    mcp: { startupWaitMs: 30_000, ...options.mcp },
  });
  async function call(name: string, input = {}, session = made.agent.session()) {
    await session.run(JSON.stringify([name, input]));
    const result = resultsIn({ messages: await session.messages() }).at(-1);
    return { ...result, text: textOf(result.content, "\n") };
  }
  const toolNames = () =>
    made
      .eventsOf("session_started")
      .at(-1)
      .tools.filter((name) => name.startsWith("mcp__"));
  const warnings = () => made.eventsOf("warning").map(({ message }) => message);
  return { ...made, call, toolNames, warnings };
}

/** The hand-written stdio server, and the lines that it notes down. */
export function fixtureServer(...flags: string[]) {
  const folder = tempFolder();
  const env = { NOTES: join(folder, "notes"), GATE: join(folder, "gate") };
  const notes = () => (existsSync(env.NOTES) ? readFileSync(env.NOTES, "utf8").trim().split("\n") : []);
  const pids = () => notes().flatMap((line) => (line.startsWith("start") ? Number(line.slice(6)) : []));
  return { entry: { command: process.execPath, args: [fixture("server.mjs"), ...flags], env }, notes, pids };
}

/** A server that lists these tools as they are. By default a call is answered with its own parameters. */
export function serverWith(tools, onCall = (params, _context) => text(JSON.stringify(params))) {
  const server = new Server({ name: "test", version: "1" }, { capabilities: { tools: { listChanged: true } } });
  const listed = (tool) => ({ inputSchema: { type: "object" }, ...(typeof tool === "string" ? { name: tool } : tool) });
  server.setRequestHandler("tools/list", () => ({ tools: tools.map(listed) }));
  server.setRequestHandler("tools/call", ({ params: { name, arguments: input } }, context) =>
    onCall({ name, input }, context),
  );
  return server;
}

export const inProcess = (server) => ({ type: "in_process", server });

/** server-everything over HTTP, on loopback only. */
export async function startEverything(transport: "streamableHttp" | "sse", port = 0) {
  const child = fork(EVERYTHING, [transport], {
    execArgv: ["--require", fixture("loopback.cjs")],
    env: { PORT: String(port) },
    stdio: ["ignore", "ignore", "ignore", "ipc"],
  });
  const exited = once(child, "exit");
  const stop = async () => {
    child.kill("SIGKILL");
    await exited;
  };
  onTestFinished(stop);
  const [address] = await once(child, "message");
  const [type, path] = transport === "sse" ? ["sse", "sse"] : ["http", "mcp"];
  return { entry: { type, url: `http://${address.address}:${address.port}/${path}` }, port: address.port, stop };
}

/** Serves a fetch handler on loopback. */
export async function serve(handle: (request: Request) => Response | Promise<Response>) {
  async function respond(incoming, outgoing) {
    const { method, headers } = incoming;
    const body = method === "POST" ? await buffer(incoming) : undefined;
    const response = await handle(new Request(origin + incoming.url, { method, headers, body }));
    outgoing.writeHead(response.status, Object.fromEntries(response.headers)).flushHeaders();
    if (response.body) Readable.fromWeb(response.body).pipe(outgoing);
    else outgoing.end();
  }
  const server = createServer((incoming, outgoing) => void respond(incoming, outgoing));
  await once(server.listen(0, "127.0.0.1"), "listening");
  const origin = `http://127.0.0.1:${server.address().port}`;
  onTestFinished(() => server.close().closeAllConnections());
  return { origin, server };
}
