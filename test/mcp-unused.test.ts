import { says } from "halyard/testing";
import { expect, test, vi } from "vitest";
import { scriptedAgent, tempFolder } from "./support/index.js";

vi.mock("@halyard/mcp", () => {
  throw new Error("MCP was loaded");
});

test("MCP is loaded only for a run that has a server", async () => {
  const cwd = tempFolder({ ".mcp.json": '{ "mcpServers": {} }' });
  const without = scriptedAgent([says("Hi")], { cwd, settingSources: ["project"], trustProject: true, mcpServers: {} });
  expect((await without.agent.run("Hi")).text).toBe("Hi");

  const withServer = scriptedAgent([], { mcpServers: { local: { command: "/no/such/program" } } });
  await expect(withServer.agent.run("Hi")).rejects.toMatchObject({ code: "extension_failed" });
});
