import { createDeps, memoryStore } from "@halyard/core";
import { defineTool, ToolRegistry, toolDeps } from "@halyard/tools";
import { expect, test, vi } from "vitest";
import { SessionHub } from "./hub.js";

function boot(store, replies, toolList = []) {
  const tools = new ToolRegistry(toolList);
  const callModel = vi.fn((_request) => ({ content: replies.shift() }));
  const deps = createDeps({ ...toolDeps(tools), callModel });
  const config = { deps: async () => deps, tools, newId: deps.newId, settings: { model: "big" }, store, cwd: "/work" };
  return { hub: new SessionHub(config), callModel };
}
const tool = (name, call, members = {}) =>
  defineTool({ name, description: name, inputSchema: { type: "object" }, call, ...members });
const calls = (name) => [{ type: "tool_use", id: name, name, input: {} }];

test("a child runs under its parent's scope, from a seed, with its own settings and schema", async () => {
  const events = [];
  const delegate = tool("delegate", async (_, { run }) => {
    const { output } = await hub.runChild({
      id: "child",
      parentId: run.session.id,
      parent: run,
      settings: { model: "small" },
      seed: (await run.store.read(run.session)).filter((entry) => entry.type === "message" && entry.origin === "user"),
      outputSchema: { type: "number" },
      prompt: "Count",
      onEvent: (event) => events.push(event),
    });
    return `Child said ${output}`;
  });
  const { hub, callModel } = boot(undefined, [calls("delegate"), "3", "Done"], [delegate]);
  const parent = hub.session({ id: "root", tenant: "t", context: { user: "ann" } });
  await parent.run("Seeded");

  const [, [ofChild], [last]] = callModel.mock.calls;
  expect([ofChild.model, ofChild.messages[0].content[0].text]).toEqual(["small", "Seeded"]);
  expect(last.messages.at(-1).content[0].content).toBe("Child said 3");
  expect(events.at(-1)).toMatchObject({ type: "run_ended", status: "completed" });
  const [{ setup }] = await hub.store.read({ tenant: "t", id: "child" });
  expect(setup).toEqual({ cwd: "/work", context: { user: "ann" }, parentId: "root" });
  expect(new Set((await parent.audit()).map(({ sessionId }) => sessionId))).toEqual(new Set(["root", "child"]));
});

test("a worker with no parent scope takes a paused child on, once; it cannot be run as a root", async () => {
  const store = memoryStore();
  const call = vi.fn();
  const tools = [tool("risky", call, { isDestructive: true })];
  const child = { id: "child", parentId: "root", prompt: "Go", requestId: "call-1" };
  const { approvals } = await boot(store, [calls("risky")], tools).hub.runChild(child);

  const { hub } = boot(store, ["Done"], tools);
  await expect(hub.session({ id: "child" }).resume()).rejects.toThrow("Go through its parent");
  const answers = { [approvals[0].id]: { behavior: "allow" }, other: { behavior: "deny" } } as const;
  for (let round = 0; round < 2; round++) {
    expect(await hub.runChild({ ...child, answers })).toMatchObject({ status: "completed", text: "Done" });
  }
  expect(call).toHaveBeenCalledTimes(1);
});
