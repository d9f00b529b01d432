// biome-ignore-all lint/suspicious/noTemplateCurlyInString: this is how .mcp.json writes variables
import { createAgent } from "halyard";
import { configLayers, on } from "halyard/core";
import { expect, onTestFinished, test, vi } from "vitest";
import { fixtureServer, inProcess, mcpAgent, serverWith } from "./support/mcp.js";

vi.setConfig({ testTimeout: 60_000 });

const layered = (...layers) => ({ extensions: [{ name: "layers", handlers: [on(configLayers, () => layers)] }] });
const offering = (tool: string) => inProcess(serverWith([tool]));

test.each([
  [{ url: "https://example.com" }, "`mcpServers.a` needs a `type`"],
  [{ type: "http", url: "example.com" }, "`mcpServers.a.url` must be an address"],
  [{ type: "grpc" }, "`mcpServers.a.type` must be one of"],
  [{ command: "node", arg: [] }, "Use `args`"],
  [{ type: "in_process", server: {} }, "`mcpServers.a.server` must be an MCP server"],
])("the option %j is refused at once", (entry, expected) => {
  expect(() => createAgent({ mcpServers: { a: entry } })).toThrow(expected);
});

test("the strongest layer's entry wins whole, and a plugin's servers are named after it", async () => {
  const options = layered(
    { source: "user", mcpServers: { a: offering("user"), b: offering("user"), c: offering("user") } },
    { source: "project", mcpServers: { b: offering("project"), c: { ...offering("project"), disabled: true } } },
    { source: "plugin", plugin: "my.kit", mcpServers: { a: offering("plugin") } },
  );
  const { agent, toolNames } = mcpAgent({ a: offering("option") }, options);
  await agent.run("Hi");
  expect(toolNames()).toEqual(["mcp__a__option", "mcp__b__project", "mcp__plugin_my_kit_a__plugin"]);
});

test("a bad entry in a file costs only itself", async () => {
  const mcpServers = { empty: { type: "http", url: "" }, args: { command: "x", args: "-y" }, ok: offering("hi") };
  const { agent, toolNames, warnings } = mcpAgent(undefined, layered({ source: "project", mcpServers }));
  await agent.run("Hi");
  expect(toolNames()).toEqual(["mcp__ok__hi"]);
  expect(warnings()).toEqual([
    expect.stringContaining("`args` must be an array"),
    expect.stringContaining("`url` must"),
  ]);
});

test("variables expand, but a provider's key reaches no server by name or by inheritance", async () => {
  vi.stubEnv("OPENAI_API_KEY", "made-up-key");
  onTestFinished(() => void vi.unstubAllEnvs());
  const { entry } = fixtureServer("${TEAM}", "${NONE:-default}", "${ROOT}/x", "${OPENAI_API_KEY}", 8080);
  const layer = { source: "project", variables: { ROOT: "/kit" }, mcpServers: { local: entry } };
  const { call, warnings } = mcpAgent(undefined, { ...layered(layer), env: { TEAM: "$& blue" } });
  expect((await call("mcp__local__argv")).text).toBe("$& blue default /kit/x ${OPENAI_API_KEY} 8080");
  expect(warnings()).toEqual(['MCP server "local": the variable OPENAI_API_KEY is not set']);
  expect((await call("mcp__local__env", { name: "OPENAI_API_KEY" })).text).toBe("unset");
});

test("allowed and denied lists keep servers from starting", async () => {
  const { entry, pids } = fixtureServer();
  const allowedMcpServers = [{ serverName: "a" }, { serverName: "b" }, { serverUrl: "http://*.example/*" }];
  const options = layered(
    { source: "managed", settings: { allowedMcpServers, deniedMcpServers: [{ serverName: "b" }] } },
    { source: "project", settings: { allowedMcpServers: ["a", "b", "c"].map((serverName) => ({ serverName })) } },
  );
  const { agent, toolNames, warnings } = mcpAgent({ a: offering("hi"), b: entry, c: entry }, options);
  await agent.run("Hi");
  expect(toolNames()).toEqual(["mcp__a__hi"]);
  expect(warnings()).toEqual([
    expect.stringContaining("deniedMcpServers"),
    expect.stringContaining("allowedMcpServers"),
  ]);
  expect(pids()).toEqual([]);
});

test("inspecting starts a server only when asked to", async () => {
  const { entry, pids } = fixtureServer();
  const { agent } = mcpAgent({ local: entry });
  expect((await agent.inspect()).mcpServers).toMatchObject([{ name: "local", status: "not_started" }]);
  expect(pids()).toEqual([]);
  expect((await agent.inspect({ connect: true })).mcpServers).toMatchObject([{ status: "connected" }]);
});
