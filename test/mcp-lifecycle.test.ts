import { execFile } from "node:child_process";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { fakeClock } from "halyard/testing";
import { describe, expect, test, vi } from "vitest";
import { isProcessAlive, tempFolder } from "./support/index.js";
import { fixture, fixtureServer, inProcess, mcpAgent, serverWith } from "./support/mcp.js";

vi.setConfig({ testTimeout: 60_000 });

describe("MCP-3", () => {
  test("a server that is stuck or missing holds nothing up, and a late one's tools arrive", async () => {
    const late = fixtureServer("gated");
    const servers = { late: late.entry, missing: { command: "/no/such/program" }, good: inProcess(serverWith(["hi"])) };
    const { agent, call, warnings } = mcpAgent(servers, { mcp: { startupWaitMs: 500 } });
    const session = agent.session();
    expect((await call("mcp__good__hi", {}, session)).is_error).toBeFalsy();
    expect(warnings().join("\n")).toMatch(/"late": it is not ready yet.*\n.*"missing": .*ENOENT/);

    writeFileSync(late.entry.env.GATE, "");
    await vi.waitFor(async () => expect((await call("mcp__late__pid", {}, session)).text).toMatch(/^\d+$/), 30_000);
    expect(JSON.stringify(await session.messages())).toContain("Ask for the pid first.");
  });

  test("a server that never initializes is ended, and tried again after a wait", async () => {
    const [{ entry, pids }, clock] = [fixtureServer("gated"), fakeClock()];
    const { agent, warnings } = mcpAgent({ stuck: entry }, { deps: { clock }, mcp: { startupWaitMs: 60_000 } });
    const running = agent.run("Hi");
    await vi.waitFor(() => expect(pids()).toHaveLength(1), 30_000);
    await clock.advance(30_000);
    await running;
    expect(warnings()).toEqual(['MCP server "stuck": it was not ready within 30000 ms']);
    await vi.waitFor(() => expect(isProcessAlive(pids()[0])).toBe(false), 10_000);

    await agent.run("Hi");
    expect(pids()).toHaveLength(1);
    await clock.advance(1000);
    await agent.run("Hi");
    await vi.waitFor(() => expect(pids()).toHaveLength(2), 30_000);
  });

  test("a server that exits during a call fails it, is not sent it again, and serves the next", async () => {
    const { entry, notes, pids } = fixtureServer();
    const { call } = mcpAgent({ local: entry });
    expect((await call("mcp__local__exit")).text).toMatch(/exited with code 3\n.*outcome is unknown/);
    expect((await call("mcp__local__pid")).text).toBe(String(pids()[1]));
    expect(notes().filter((line) => line === "call exit")).toHaveLength(1);
  });
});

test("MCP-4: a banner, 1 MB of stderr and three pages of tools", async () => {
  const { agent, call, toolNames } = mcpAgent({ local: fixtureServer("noisy").entry });
  expect((await call("mcp__local__big", { chars: 2 })).text).toBe("xx");
  expect(toolNames()).toHaveLength(6);
  const [{ status, stderr }] = (await agent.inspect()).mcpServers;
  expect(status).toBe("connected");
  expect(stderr).toHaveLength(8000);
  expect(stderr).toMatch(/the last line\n$/);
});

test("HOST-2: after 500 turns and close, nothing of a launched server is left and the process exits", async () => {
  const { entry, pids } = fixtureServer("stubborn");
  const launcher = `sleep 600 &\necho "start $!" >> "$NOTES"\necho "start $$" >> "$NOTES"\n"${entry.command}" "${entry.args.join('" "')}"\nsleep 600\n`;
  const script = join(tempFolder({ "launch.sh": launcher }), "launch.sh");
  const args = ["--import", "tsx", fixture("host.ts"), script];
  const { stdout, stderr } = await promisify(execFile)(process.execPath, args, {
    env: { ...process.env, ...entry.env },
  });

  expect(JSON.parse(stdout)).toEqual({ turns: 500, answers: 490, timers: 0, listeners: 0 });
  expect(stderr).toBe("");
  expect(pids().map(isProcessAlive)).toEqual([false, false, false]);
});

test("closing the agent ends a server that is still starting", async () => {
  const { entry, pids } = fixtureServer("gated", "stubborn");
  const { agent } = mcpAgent({ stuck: entry });
  const running = agent.run("Hi");
  await vi.waitFor(() => expect(pids()).toHaveLength(1), 30_000);
  await agent.close();
  expect((await running).status).toBe("aborted");
  await vi.waitFor(() => expect(isProcessAlive(pids()[0])).toBe(false));
});

describe("the pool", () => {
  test("200 sessions share a server, and another tenant or environment gets its own", async () => {
    const { entry, pids } = fixtureServer();
    const { agent, call } = mcpAgent({ local: entry });
    await Promise.all(Array.from({ length: 200 }, () => call("mcp__local__pid")));
    expect(pids()).toHaveLength(1);

    const keyOf = async (options) => (await call("mcp__local__env", { name: "KEY" }, agent.session(options))).text;
    expect(await Promise.all([keyOf({ env: { KEY: "k1" } }), keyOf({ tenant: "b" })])).toEqual(["k1", "unset"]);
    expect(pids()).toHaveLength(3);
  });

  test("at its limit it ends the longest idle server, and never one in use", async () => {
    const { entry, notes, pids } = fixtureServer();
    const { agent, call, warnings } = mcpAgent({ local: entry }, { mcp: { maxConnections: 1 } });
    await call("mcp__local__pid", {}, agent.session({ tenant: "a" }));
    const busy = agent.session({ tenant: "b" });
    const running = busy.run('["mcp__local__hang"]');
    await vi.waitFor(() => expect(notes()).toContain("call hang"), 30_000);
    await agent.session({ tenant: "c" }).run("Hi");

    expect(warnings()).toEqual([expect.stringContaining("mcp.maxConnections")]);
    await vi.waitFor(() => expect(pids().map(isProcessAlive)).toEqual([false, true]), 10_000);
    await Promise.all([busy.abort(), running]);
  });
});
