import { memoryStore } from "halyard";
import { on } from "halyard/core";
import { callsTool, says, thinks, together } from "halyard/testing";
import { beforeTool, expectsLateTools, tools as toolsPoint } from "halyard/tools";
import { describe, expect, test, vi } from "vitest";
import { page, textIn, withFacts } from "./support/context.js";
import { resultsIn, scriptedAgent, simpleTool } from "./support/index.js";

const inputSchema = { type: "object", properties: { orderId: { type: "string" } }, required: ["orderId"] };
const refundTool = (members = {}) =>
  simpleTool("refund_order", ({ orderId }) => `Refunded ${orderId}`, {
    description: "Returns a customer's money",
    inputSchema,
    shouldDefer: true,
    ...members,
  });
const weather = simpleTool("getWeather", () => "Rain", { shouldDefer: true, searchHint: "forecast 天气" });
const search = (query) => together(thinks("Which tool?"), callsTool("ToolSearch", { query }));
const dispatch = (name, input) => callsTool("CallTool", { name, input });
const namesOf = ({ tools }) => tools.filter((tool) => !tool.defer_loading).map(({ name }) => name);
const source = (list) => ({
  extensions: [{ name: "source", handlers: [on(toolsPoint, list), on(expectsLateTools, () => true)] }],
});
const portable = withFacts({ toolReferences: false });

test.each([
  ["give the money back", "refund_order"],
  ["refunds", "refund_order"],
  ["weather", "getWeather"],
  ["forcast", "getWeather"],
  ["明天的天气", "getWeather"],
  ["select: getWeather", "getWeather"],
])("%s loads %s by reference", async (query, name) => {
  const { agent, model } = scriptedAgent([search(query), says("Ok")], { tools: [refundTool(), weather] });
  await agent.run("Go");
  expect(namesOf(model.requests[0])).toEqual(["CallTool", "ReadResult", "ToolSearch"]);
  expect(resultsIn(model.requests[1])[0].content).toEqual([{ type: "tool_reference", tool_name: name }]);
});

test("a denied tool cannot be found, and a wrong name says so", async () => {
  const { agent, model } = scriptedAgent([search("refund"), search("select:refund_order"), says("Ok")], {
    tools: [refundTool(), weather],
    permissions: { deny: ["refund_order"] },
  });
  await agent.run("Go");
  expect(resultsIn(model.requests[2])).toMatchObject([
    { content: expect.stringContaining("No tool matches") },
    { is_error: true },
  ]);
});

test("the portable path validates, authorizes, hooks and logs a dispatch as the real tool", async () => {
  const hook = vi.fn(() => {});
  const { agent, model, eventsOf } = scriptedAgent(
    [
      search("refund"),
      dispatch("refund_order", {}),
      dispatch("CallTool", {}),
      dispatch("refund_order", { orderId: "A7" }),
      says("Ok"),
    ],
    {
      ...portable,
      tools: [refundTool({ isDestructive: true })],
      extensions: [{ name: "hook", handlers: [on(beforeTool, hook)] }],
    },
  );
  const { session, approvals } = await agent.run("Go");
  expect(approvals).toMatchObject([{ toolName: "refund_order", input: { orderId: "A7" } }]);
  await session.respond(approvals[0].id, { behavior: "allow" });
  await session.resume();
  expect(model.requests[0].tools).toHaveLength(3);
  expect(hook.mock.calls.at(-1)[0]).toMatchObject({ tool: { name: "refund_order" }, input: { orderId: "A7" } });
  expect(eventsOf("tool_started").at(-1).toolName).toBe("refund_order");
  expect(resultsIn(model.requests.at(-1)).map(({ content }) => content)).toEqual([
    expect.stringContaining('"required":["orderId"]'),
    expect.stringContaining("schema of refund_order"),
    expect.stringContaining("cannot call itself"),
    "Refunded A7",
  ]);
});

describe.each([
  ["by reference", {}],
  ["portably", portable],
])("%s", (_, facts) => {
  test("tools that come, change and go never invalidate what was sent", async () => {
    let list = [];
    const after = (next, step) => () => {
      list = next;
      return step;
    };
    const script = [
      after([refundTool()], search("refund")),
      search("refund"),
      after([refundTool({ description: "Now for gift cards too" })], dispatch("refund_order", { orderId: "A7" })),
      after([], search("weather")),
      says("Ok"),
    ];
    const { agent, model, eventsOf } = scriptedAgent(script, {
      ...facts,
      systemPrompt: page(0),
      ...source(() => list),
    });
    await agent.run("Go");
    expect(textIn(model.requests.at(-1))).toMatch(
      /in ToolSearch: refund_order.*Refunded A7.*gift cards.*no longer available: refund_order/,
    );
    expect(eventsOf("cache_break")).toEqual([]);
  });

  test("a discovered tool is restated after a summary", async () => {
    const { agent, model } = scriptedAgent([search("refund"), says("Ok"), says("SUMMARY"), says("Ok")], {
      ...facts,
      tools: [refundTool()],
    });
    const { session } = await agent.run("Go");
    await session.compact();
    await session.run("More");
    expect(resultsIn(model.requests[3])).toEqual([]);
    expect(textIn(model.requests[3])).toContain("Returns a customer's money");
  });
});

test("COST-1: a resume whose servers answer in another order sends the same bytes, and no news", async () => {
  const store = memoryStore();
  const first = scriptedAgent([together(thinks("Hm"), says("Ok"))], {
    store,
    ...source(() => [refundTool(), weather]),
  });
  await first.agent.session({ id: "s" }).run("One");
  const { agent, model } = scriptedAgent([says("Ok")], { store, ...source(() => [weather, refundTool()]) });
  await agent.session({ id: "s" }).run("Two");
  expect(JSON.stringify(model.requests[0].tools)).toBe(JSON.stringify(first.model.requests[0].tools));
  expect(textIn(model.requests[0])).not.toContain("system-reminder");
});

test("a tool that a deploy adds is spelled out once, and can be loaded without ToolSearch", async () => {
  const store = memoryStore();
  const old = simpleTool("old", () => 1);
  await scriptedAgent([together(thinks("Hm"), says("Ok"))], { store, tools: [old] })
    .agent.session({ id: "s" })
    .run("One");
  const { agent, model } = scriptedAgent(
    [
      callsTool("ReadResult", { handle: "tool-refund_order" }),
      callsTool("refund_order", { orderId: "A7" }),
      says("Ok"),
      says("Ok"),
    ],
    { store, tools: [old, refundTool()] },
  );
  await agent.session({ id: "s" }).run("Two");
  await agent.session({ id: "s" }).run("Three");
  expect(namesOf(model.requests[3])).toEqual(["ReadResult", "old"]);
  expect(resultsIn(model.requests[3])[0].content).toEqual([{ type: "tool_reference", tool_name: "refund_order" }]);
  expect(textIn(model.requests[3]).match(/customer's money|Refunded A7/g)).toEqual(["customer's money", "Refunded A7"]);
});

test("a session that moves to a model without references keeps its discovered tools", async () => {
  const options = { store: memoryStore(), tools: [refundTool()] };
  await scriptedAgent([search("refund"), says("Ok")], options)
    .agent.session({ id: "s" })
    .run("One");
  const { agent, model } = scriptedAgent([says("Ok")], { ...options, model: "other" });
  await agent.session({ id: "s" }).run("Two");
  expect(textIn(model.requests[0])).toContain("Returns a customer's money");
});
