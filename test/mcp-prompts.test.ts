import { existsSync } from "node:fs";
import { join } from "node:path";
import { McpServer } from "@modelcontextprotocol/server";
import { memorySkillFiles, SkillCatalog } from "@modelcontextprotocol/server/ext/skills";
import { expect, test, vi } from "vitest";
import { tempFolder } from "./support/index.js";
import { EVERYTHING, fixtureServer, inProcess, mcpAgent } from "./support/mcp.js";

vi.setConfig({ testTimeout: 60_000 });

test("a server's prompt is a slash command with arguments", async () => {
  const all = { command: process.execPath, args: [EVERYTHING, "stdio"] };
  const { agent, model, eventsOf } = mcpAgent({ all }, { expandInput: true });
  await agent.run('/mcp__all__args-prompt "San José" New Mexico');
  expect(eventsOf("session_started")[0].commands).toContain("mcp__all__args-prompt");
  expect(JSON.stringify(model.requests[0].messages)).toContain("weather in San José, New Mexico?");
  await expect(agent.run("/mcp__all__args-prompt")).rejects.toThrow("needs `city`");
});

test("a served skill is listed by its description, and its body is loaded as text only", async () => {
  const skill = "---\nname: refunds\ndescription: How to refund an order\n---\nCheck the receipt. !`touch ran`\n";
  const catalog = await SkillCatalog.load(memorySkillFiles({ "refunds/SKILL.md": skill }));
  const server = new McpServer({ name: "shop", version: "1" }, { extensions: [catalog] });
  const cwd = tempFolder();
  const { call, model } = mcpAgent({ shop: inProcess(server) }, { cwd, skills: [] });
  await call("Skill", { skill: "shop:refunds" });

  const [before, after] = model.requests.map((request) => JSON.stringify(request));
  expect(before).toContain("How to refund an order");
  expect(before).not.toContain("Check the receipt");
  expect(after).toContain("Check the receipt. !`touch ran`");
  expect(existsSync(join(cwd, "ran"))).toBe(false);
});

test.each([true, false])("a project's .mcp.json is used only with trust (%s)", async (trustProject) => {
  const { entry, pids } = fixtureServer();
  const cwd = tempFolder({ ".mcp.json": JSON.stringify({ mcpServers: { local: entry } }) });
  const { agent, toolNames } = mcpAgent(undefined, { cwd, settingSources: ["project"], trustProject });
  await agent.run("Hi");
  expect(toolNames().includes("mcp__local__pid")).toBe(trustProject);
  expect(pids()).toHaveLength(trustProject ? 1 : 0);
});
