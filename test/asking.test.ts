import { memoryStore } from "halyard";
import { callsTool, says, together } from "halyard/testing";
import { expect, test, vi } from "vitest";
import { z } from "zod";
import { resultsIn, scriptedAgent, simpleTool } from "./support/index.js";

function payTool(members = {}) {
  const paid = [];
  const pay = simpleTool("pay", ({ usd }) => paid.push(usd), {
    inputSchema: z.object({ usd: z.number() }),
    checkPermissions: ({ usd }) => ({ behavior: usd > 1000 ? "deny" : usd > 50 ? "ask" : "allow" }),
    renderToolUseMessage: ({ usd }) => `Pay $${usd}`,
    ...members,
  });
  return { paid, tools: [pay] };
}
const pays = (...amounts) => together(...amounts.map((usd) => callsTool("pay", { usd })));

test("canUseTool is asked only about asks, and what it changes is checked again", async () => {
  const { paid, tools } = payTool();
  const answers = [
    { behavior: "allow" },
    { behavior: "deny", message: "Too much" },
    { behavior: "allow", updatedInput: { usd: 55 } },
    { behavior: "allow", updatedInput: { usd: "all" } },
    { behavior: "allow", updatedInput: { usd: 5000 } },
    undefined,
  ];
  const canUseTool = vi.fn(() => answers.shift());
  const { agent, model } = scriptedAgent([pays(1, 2000, 60, 61, 62, 63, 64, 65), says("Done")], { tools, canUseTool });
  await agent.run("Go");
  expect(paid).toEqual([1, 60, 55]);
  expect(canUseTool).toHaveBeenCalledTimes(6);
  expect(canUseTool.mock.calls[0]).toMatchObject(["pay", { usd: 60 }, { summary: "Pay $60" }]);
  expect(resultsIn(model.requests[1])[3].content).toBe("Permission denied. Too much");
});

test("bypassPermissions answers asks, but not a tool's deny or requiresUserApproval", async () => {
  const { paid, tools } = payTool({ requiresUserApproval: ({ usd }) => usd === 7 });
  const { agent } = scriptedAgent([pays(60, 2000, 7)], { tools, permissionMode: "bypassPermissions" });
  expect(await agent.run("Go")).toMatchObject({ status: "paused", approvals: [{ input: { usd: 7 } }] });
  expect(paid).toEqual([60]);
});

test("a second agent finishes a run that waited for two approvals; calls behind a pause wait", async () => {
  const store = memoryStore();
  const { paid, tools } = payTool();
  const first = scriptedAgent([pays(1, 60, 2, 70)], { store, tools });
  const paused = await first.agent.run("Go");
  expect(paused.approvals).toMatchObject([{ toolName: "pay", summary: "Pay $60" }, { input: { usd: 70 } }]);
  expect(paid).toEqual([1]);

  const session = scriptedAgent([says("Paid.")], { store, tools }).agent.session({ id: paused.sessionId });
  const [sixty, seventy] = await session.approvals();
  expect(await session.respond(sixty.id, { behavior: "allow" })).toBe("accepted");
  expect(await session.respond(sixty.id, { behavior: "deny" })).toBe("already_resolved");
  expect(await session.resume()).toMatchObject({ status: "paused", approvals: [{ id: seventy.id }] });
  await session.respond(seventy.id, { behavior: "deny" });
  expect(await session.resume()).toMatchObject({ status: "completed", text: "Paid.", turns: 2 });
  expect(await session.resume()).toMatchObject({ status: "completed", text: "Paid." });
  expect(paid).toEqual([1, 60, 2]);
});

test("an answer for a call behind a pause is kept, so nobody is asked twice", async () => {
  const { paid, tools } = payTool();
  const canUseTool = vi.fn((_, { usd }) => ({ behavior: usd === 60 ? "pause" : "allow" }));
  const { agent } = scriptedAgent([pays(60, 70), says("Done")], { tools, canUseTool });
  const { session, approvals } = await agent.run("Go");
  expect([approvals.length, paid]).toEqual([1, []]);
  await session.respond(approvals[0].id, { behavior: "allow" });
  await session.resume();
  expect(paid).toEqual([60, 70]);
  expect(canUseTool).toHaveBeenCalledTimes(2);
});

test("a new prompt denies what is pending", async () => {
  const { paid, tools } = payTool();
  const { agent } = scriptedAgent([pays(60), says("Fine")], { tools });
  const { session, approvals } = await agent.run("Go");
  expect((await session.run("Never mind")).text).toBe("Fine");
  expect(await session.respond(approvals[0].id, { behavior: "allow" })).toBe("already_resolved");
  expect(paid).toEqual([]);
});

test("giving a session an allow rule later drops none of its denies", async () => {
  const { paid, tools } = payTool();
  const { agent } = scriptedAgent([says("Hi"), pays(1), says("Done")], { tools });
  await agent.session({ id: "s", permissions: { deny: ["pay"] } }).run("Hello");
  await agent.session({ id: "s", permissions: { allow: ["Read"] } }).run("Pay");
  expect(paid).toEqual([]);
});

test("respond and resume on an unknown id say so", async () => {
  const session = scriptedAgent([]).agent.session({ id: "nobody" });
  await expect(session.resume()).rejects.toMatchObject({ code: "session_not_found" });
  await expect(session.respond("a", { behavior: "allow" })).rejects.toMatchObject({ code: "session_not_found" });
});
