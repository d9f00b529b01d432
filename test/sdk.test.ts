import { getEventListeners } from "node:events";
import { setFlagsFromString } from "node:v8";
import { runInNewContext } from "node:vm";
import { createAgent, memoryStore } from "halyard";
import { codingTools } from "halyard/coding";
import { callsTool, says } from "halyard/testing";
import { describe, expect, test, vi } from "vitest";
import { z } from "zod";
import { httpAgent, resultsIn, scriptedAgent, simpleTool, tempFolder } from "./support/index.js";

test.each([
  [{ maxTurn: 3 }, /`maxTurn` does not exist. Use `maxTurns`/],
  [{ maxTurns: 0 }, /`maxTurns` must be a whole number above zero, not 0/],
  [{ permissionMode: "yolo" }, /`permissionMode` must be one of .*"bypassPermissions"/],
  [{ tools: [codingTools()] }, /`tools\[0\]` must be a tool \(spread/],
  [{ tools: [simpleTool("a", () => 1), simpleTool("a", () => 2)] }, /Two tools are named "a"/],
  [{ models: { m: { prices: { input: 1 } } } }, /`models.m.prices.output` must be a number/],
  [{ thinking: { type: "enabled" } }, /`thinking.budgetTokens` must be at least 1024/],
  [{ deps: { callModle: () => {} } }, /Use `callModel`/],
  [{ anthropic: "sk-ant-a-long-secret-that-must-not-be-echoed" }, /must be an object, not that text/],
])("options are checked at once: %#", (options, message) => {
  expect(() => createAgent(options)).toThrow(message);
});

test("a context that would not survive the log is refused", () => {
  expect(() => createAgent().session({ context: { db: new Map() } })).toThrow(/`context` must be JSON.*"db"/);
});

test("a session remembers its turns, takes images, and is scoped by tenant", async () => {
  const image = { type: "image", source: { type: "url", url: "https://example.com/a.png" } };
  const { agent, model } = scriptedAgent([says("A cat"), says("Grey"), says("What?")]);
  await agent.session({ id: "s", tenant: "a" }).run([{ type: "text", text: "What is it?" }, image]);
  await agent.session({ id: "s", tenant: "a" }).run("Its colour?");
  await agent.session({ id: "s", tenant: "b" }).run("Its colour?");
  expect(model.requests.map(({ messages }) => messages.length)).toEqual([1, 3, 1]);
  expect(model.requests[1].messages[0].content.at(-1)).toEqual(image);

  await agent.sessions.delete({ id: "s", tenant: "a" });
  expect((await agent.sessions.list({ tenant: "a" })).sessions).toEqual([]);
  expect((await agent.sessions.list({ tenant: "b" })).sessions).toMatchObject([{ id: "s", status: "completed" }]);
});

test("a Session object sees what another has added, and starts afresh after a delete", async () => {
  const { agent, model } = scriptedAgent(() => says("Ok"));
  const [one, other] = [agent.session({ id: "s" }), agent.session({ id: "s" })];
  await one.run("1");
  await other.run("2");
  await one.run("3");
  await agent.sessions.delete({ id: "s" });
  await one.run("4");
  expect(model.requests.map(({ messages }) => messages.length)).toEqual([1, 3, 5, 1]);
});

test("unnamed sessions go with their Session objects; named and paused ones stay", async () => {
  setFlagsFromString("--expose-gc");
  const collect = runInNewContext("gc");
  const agent = createAgent({
    tools: [simpleTool("risky", () => 1, { isDestructive: true })],
    deps: {
      callModel: ({ messages }) => ({
        content:
          messages[0].content.at(-1).text === "risky"
            ? [{ type: "tool_use", id: "1", name: "risky", input: {} }]
            : "Hi",
      }),
    },
  });
  await (async () => {
    for (let run = 0; run < 20; run++) await agent.run("Hi");
    await agent.run("risky");
    await agent.session({ id: "named" }).run("Hi");
  })();
  await vi.waitFor(
    async () => {
      collect();
      expect((await agent.sessions.list()).sessions.map(({ status }) => status).sort()).toEqual([
        "completed",
        "paused",
      ]);
    },
    { timeout: 10_000 },
  );
});

test("many runs on one signal leave no listener on it and raise no warning", async () => {
  const { signal } = new AbortController();
  const warned = vi.fn();
  process.on("warning", warned);
  const { agent } = await httpAgent(() => says("Hi"));
  await Promise.all(Array.from({ length: 30 }, () => agent.run("Go", { signal })));
  process.off("warning", warned);
  expect(getEventListeners(signal, "abort")).toEqual([]);
  expect(warned).not.toHaveBeenCalled();
});

test("HOST-1: two agents share no key, directory or environment, and children get no provider key", async () => {
  vi.stubEnv("ANTHROPIC_API_KEY", "host-secret");
  vi.stubEnv("OPENAI_API_KEY", "host-secret");
  const [envBefore, cwdBefore] = [{ ...process.env }, process.cwd()];
  const command = 'echo "$PWD $WHO [$ANTHROPIC_API_KEY$OPENAI_API_KEY]"';
  await Promise.all(
    ["one", "two"].map(async (who) => {
      const cwd = tempFolder();
      const { agent, api } = await httpAgent([callsTool("Bash", { command }), says("Ok")], {
        cwd,
        env: { WHO: who },
        anthropic: { apiKey: `key-${who}` },
        tools: codingTools(),
        permissionMode: "bypassPermissions",
      });
      await agent.run("Go");
      expect(resultsIn(api.requests[1])[0].content).toBe(`${cwd} ${who} []`);
      expect(api.headers.map(({ authorization }) => authorization)).toEqual(Array(2).fill(`Bearer key-${who}`));
    }),
  );
  expect([{ ...process.env }, process.cwd()]).toEqual([envBefore, cwdBefore]);
  vi.unstubAllEnvs();
});

describe("outputSchema", () => {
  const outputSchema = z.object({ count: z.number().min(1), note: z.string().optional() });

  test("is enforced by the API where it can be, validated here, and asked for again", async () => {
    const { agent, api, eventsOf } = await httpAgent([
      says("Three."),
      says('{"count":0}'),
      says('Here:\n```json\n{"count":3}\n```'),
    ]);
    expect(await agent.run("Count", { outputSchema })).toMatchObject({ status: "completed", output: { count: 3 } });
    expect(eventsOf("continued").map(({ reason }) => reason)).toEqual(Array(2).fill("output_schema_retry"));
    expect(api.requests[2].messages.at(-1).content[0].text).toContain("- count:");
    expect(api.requests[0].output_config.format.schema).toEqual({
      type: "object",
      properties: { count: { type: "number" }, note: { type: "string" } },
      required: ["count"],
      additionalProperties: false,
    });
  });

  test("is left to validation where the API would narrow it", async () => {
    const { agent, api } = await httpAgent([says('{"a":1}')]);
    expect((await agent.run("Go", { outputSchema: z.record(z.string(), z.number()) })).output).toEqual({ a: 1 });
    expect(api.requests[0].output_config).toBeUndefined();
  });

  test("fails the run after a bounded number of tries", async () => {
    const { agent, model } = scriptedAgent(() => says("No."));
    await expect(agent.run("Count", { outputSchema })).rejects.toMatchObject({
      code: "invalid_output",
      result: { text: "No." },
    });
    expect(model.requests).toHaveLength(4);
  });

  test("outlives a pause, and the process that was given it", async () => {
    const options = { store: memoryStore(), tools: [simpleTool("risky", () => 1, { isDestructive: true })] };
    const paused = await scriptedAgent([callsTool("risky")], options).agent.run("Go", { outputSchema });
    const session = scriptedAgent([says("{}"), says('{"count":2}')], options).agent.session({ id: paused.sessionId });
    await session.respond(paused.approvals[0].id, { behavior: "allow" });
    expect((await session.resume()).output).toEqual({ count: 2 });
  });
});
