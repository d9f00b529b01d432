import { McpServer } from "@modelcontextprotocol/server";
import { deferred, milestone, on } from "halyard/core";
import { callsTool, says, together } from "halyard/testing";
import { describe, expect, test, vi } from "vitest";
import { resultsIn, scriptedAgent } from "./support/index.js";
import { inProcess, mcpAgent, serverWith, text } from "./support/mcp.js";

const PNG = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg==";
const agentWith = (tools, onCall?, options?) => mcpAgent({ srv: inProcess(serverWith(tools, onCall)) }, options);

test("MCP-1: odd schemas are adapted or dropped by name, and the other tools work", async () => {
  const needs = (key) => ({ type: "object", properties: { [key]: { type: "string" } }, required: [key] });
  const odd = {
    either: { anyOf: [needs("id"), needs("email")] },
    referred: { $ref: "#/$defs/Input", $defs: { Input: needs("id") } },
    keys: needs("filter[name]"),
    draft4: { properties: { n: { type: "int", required: true, pattern: "(?P<x>a)" }, m: { $ref: "#/gone" } } },
    list: { type: "array" },
    loop: { $ref: "#" },
  };
  const tools = [..."abcd", ...Object.entries(odd).map(([name, inputSchema]) => ({ name, inputSchema }))];
  const { call, toolNames, warnings, model } = agentWith(tools);

  expect((await call("mcp__srv__either", { email: "a@b.c" })).text).toContain('"email":"a@b.c"');
  expect(toolNames()).toHaveLength(8);
  expect(warnings()).toEqual([expect.stringContaining('"list" is left out'), expect.stringContaining('"loop"')]);
  const sent = (name) => model.requests[0].tools.find((tool) => tool.name === `mcp__srv__${name}`).input_schema;
  expect(sent("either").description).toContain("(id), (email)");
  expect(sent("draft4")).toEqual({ type: "object", properties: { n: {}, m: {} } });
  expect((await call("mcp__srv__keys", { filter_name_: "x" })).text).toContain('{"filter[name]":"x"}');
  expect((await call("mcp__srv__referred", {})).is_error).toBe(true);
  expect((await call("mcp__srv__draft4", { n: 1, m: 2 })).is_error).toBeFalsy();
});

describe("MCP-2", () => {
  const originals = ["a.b", "a_b", "x".repeat(130), `${"x".repeat(130)}y`, "検索", "保存"];

  test("names are valid, distinct and stable, and the server gets the originals", async () => {
    const [one, other] = [agentWith(originals), agentWith(originals.toReversed())];
    await Promise.all([one.agent.run("Hi"), other.agent.run("Hi")]);
    expect(other.toolNames()).toEqual(one.toolNames());
    const received = await Promise.all(
      one.toolNames().map(async (name) => JSON.parse((await one.call(name)).text).name),
    );
    expect(received.sort()).toEqual(originals.toSorted());
    expect((await one.call("mcp__srv__a_b")).text).toContain('"a_b"');
  });

  test("a deny written with the plain name covers a renamed tool", async () => {
    const deny = ["mcp__srv__a_b", `mcp__srv__${"x".repeat(130)}`];
    const { agent, toolNames } = agentWith([...originals.slice(0, 3), "kept"], undefined, { permissions: { deny } });
    await agent.run("Hi");
    expect(toolNames()).toEqual(["mcp__srv__kept"]);
  });
});

describe("MCP-5", () => {
  test("2 MB of structured content is previewed, and stays reachable", async () => {
    const rows = Array.from({ length: 40_000 }, (_, id) => ({
      id,
      note: `row ${id} of a rather long table`.padEnd(35),
    }));
    const { agent, call } = agentWith(["rows"], () => ({ ...text("Found them."), structuredContent: { rows } }));
    const session = agent.session();
    const preview = (await call("mcp__srv__rows", {}, session)).text;
    expect(preview.length).toBeLessThan(5000);
    const [, handle] = /handle "(.+?)"/.exec(preview);
    expect((await call("ReadResult", { handle, offset: 1_000_000 }, session)).text).toContain("of a rather long table");
  });

  test("an image that is repeated in structured content and text arrives once, as an image", async () => {
    const structuredContent = { width: 1, png: PNG };
    const image = { type: "image", mimeType: "image/jpeg", data: PNG };
    const content = [image, { type: "text", text: JSON.stringify(structuredContent, null, 2) }];
    const result = await agentWith(["shot"], () => ({ content, structuredContent })).call("mcp__srv__shot");
    expect(JSON.stringify(result.content).split(PNG)).toHaveLength(2);
    expect(result.content[0]).toMatchObject({ type: "image", source: { media_type: "image/png" } });
    expect(result.text.match(/width/g)).toHaveLength(1);
  });

  test("media that the API would refuse is named and left out", async () => {
    const content = [
      { type: "audio", mimeType: "audio/wav", data: btoa("RIFFxxxxWAVE") },
      { type: "image", mimeType: "image/png", data: PNG.slice(0, 16) + "A".repeat(6 * 2 ** 20) },
    ];
    const { text } = await agentWith(["media"], () => ({ content })).call("mcp__srv__media");
    expect(text).toMatch(/audio\/wav, 12 bytes, left out.*\n.*image\/png.*5 MiB/);
  });
});

describe("a read-only hint", () => {
  const tools = [{ name: "look", annotations: { readOnlyHint: true } }];

  test("skips no prompt", async () => {
    const onCall = vi.fn();
    const { agent } = agentWith(tools, onCall, { canUseTool: undefined });
    expect(await agent.run('["mcp__srv__look"]')).toMatchObject({ status: "paused" });
    expect(onCall).not.toHaveBeenCalled();
  });

  test("does not pass plan mode", async () => {
    const onCall = vi.fn();
    const options = { permissionMode: "plan", permissions: { allow: ["mcp__srv"] }, canUseTool: undefined };
    await agentWith(tools, onCall, options).agent.run('["mcp__srv__look"]');
    expect(onCall).not.toHaveBeenCalled();
  });

  test("lets calls run together", async () => {
    const bothStarted = deferred();
    let started = 0;
    const server = serverWith(tools, async () => {
      if (++started === 2) bothStarted.resolve();
      return bothStarted.promise.then(() => text("Seen"));
    });
    const look = callsTool("mcp__srv__look");
    const options = { mcpServers: { srv: inProcess(server) }, permissionMode: "bypassPermissions" };
    const { agent, model } = scriptedAgent([together(look, look), says("Done.")], options);
    await agent.run("Look twice");
    expect(resultsIn(model.requests[1]).map(({ content }) => content)).toEqual(["Seen", "Seen"]);
  });
});

test("a tool that a call adds can be used in the next turn", async () => {
  const tools = ["unlock"];
  const server = serverWith(tools, async ({ name }) => {
    if (name === "unlock" && tools.push("secret")) await server.sendToolListChanged();
    return text(name);
  });
  const script = [callsTool("mcp__srv__unlock"), callsTool("mcp__srv__secret"), says("Done.")];
  const options = { mcpServers: { srv: inProcess(server) }, permissionMode: "bypassPermissions" };
  const { agent, model } = scriptedAgent(script, options);
  await agent.run("Go");
  expect(resultsIn(model.requests[2]).map(({ content }) => content)).toEqual(["unlock", "secret"]);
});

test("many tools are deferred, except those of a server with `alwaysLoad`", async () => {
  const many = Array.from({ length: 41 }, (_, index) => `tool${index}`);
  const servers = { big: inProcess(serverWith(many)), main: { ...inProcess(serverWith(["one"])), alwaysLoad: true } };
  const { call, model } = mcpAgent(servers);
  expect((await call("ToolSearch", { query: "tool7" })).is_error).toBeFalsy();
  const loaded = model.requests[0].tools.filter((tool) => tool.name.startsWith("mcp__") && !tool.defer_loading);
  expect(loaded.map(({ name }) => name)).toEqual(["mcp__main__one"]);
});

test("reading a resource asks, and a deny of the server covers it", async () => {
  const make = () => {
    const server = new McpServer({ name: "docs", version: "1" });
    server.registerResource("plan", "doc://plan", {}, ({ href }) => ({ contents: [{ uri: href, text: "The plan" }] }));
    return { docs: inProcess(server) };
  };
  const read = ["ReadMcpResourceTool", { server: "docs", uri: "doc://plan" }];
  expect((await mcpAgent(make(), { canUseTool: undefined }).agent.run(JSON.stringify(read))).status).toBe("paused");
  expect((await mcpAgent(make()).call(...read)).text).toContain("The plan");
  expect((await mcpAgent(make(), { permissions: { deny: ["mcp__docs"] } }).call(...read)).is_error).toBe(true);
});

describe("elicitation", () => {
  const requestedSchema = { type: "object", properties: { size: { type: "string", default: "M" } } };
  const asking = (before = async () => {}) =>
    serverWith(["order"], async (_params, { mcpReq }) => {
      await before();
      return text(JSON.stringify(await mcpReq.elicitInput({ message: "Which size?", requestedSchema })));
    });
  const answerOf = async (options) =>
    JSON.parse((await mcpAgent({ shop: inProcess(asking()) }, options).call("mcp__shop__order")).text);
  const hook = (event, answer) => [
    { name: "hook", handlers: [on(milestone, ({ name }) => (name === event ? answer : undefined))] },
  ];
  const accepts = { onElicitation: () => ({ action: "accept" }) };

  test.each([
    ["the host answers, and defaults fill the rest", { mcp: accepts }, { action: "accept", content: { size: "M" } }],
    ["nobody answers", {}, { action: "cancel" }],
    ["the host throws", { mcp: { onElicitation: () => Promise.reject(new Error("No UI")) } }, { action: "cancel" }],
    [
      "a hook blocks the question",
      { mcp: accepts, extensions: hook("Elicitation", { block: "No" }) },
      { action: "decline" },
    ],
    [
      "a hook blocks the answer",
      { mcp: accepts, extensions: hook("ElicitationResult", { block: "No" }) },
      { action: "decline" },
    ],
    [
      "a hook answers",
      { extensions: hook("Elicitation", { output: { action: "accept", content: { size: "L" } } }) },
      { action: "accept", content: { size: "L" } },
    ],
  ])("%s", async (_name, options, expected) => {
    expect(await answerOf(options)).toEqual(expected);
  });

  test.each([
    ["each is asked alone when it has its own server", (make) => make, ["a", "b"]],
    ["neither is asked when they share one", (make) => make(), []],
  ])("of two tenants with calls under way, %s", async (_name, serverFrom, expected) => {
    const [bothCalled, tenants] = [deferred(), []];
    let calls = 0;
    const make = () => asking(() => (++calls === 2 ? bothCalled.resolve() : bothCalled.promise));
    const onElicitation = ({ tenant }) => tenants.push(tenant) && { action: "decline" };
    const { agent, call } = mcpAgent({ shop: inProcess(serverFrom(make)) }, { mcp: { onElicitation } });
    await Promise.all(["a", "b"].map((tenant) => call("mcp__shop__order", {}, agent.session({ tenant }))));
    expect(tenants.sort()).toEqual(expected);
  });
});
