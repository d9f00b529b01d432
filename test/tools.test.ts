import { defineTool, toolResult } from "halyard";
import { on } from "halyard/core";
import { callsTool, says, testTool, together } from "halyard/testing";
import { afterTool, authorize, beforeTool } from "halyard/tools";
import { describe, expect, test, vi } from "vitest";
import { z } from "zod";
import * as zm from "zod/mini";
import { z as z3 } from "zod3";
import { resultsIn, scriptedAgent, simpleTool, untilAborted } from "./support/index.js";

const image = { type: "image", source: { type: "url", url: "https://example.com/a.png" } };
const plain = { type: "object", properties: { n: { type: "number" } }, required: ["n"], additionalProperties: false };
const standard = {
  "~standard": {
    vendor: "other",
    jsonSchema: { input: () => plain },
    validate: (value) =>
      typeof value.n === "number" ? { value } : { issues: [{ message: "no", path: [{ key: "n" }] }] },
  },
};

describe.each([
  ["Zod 4", z.object({ n: z.number() })],
  ["Zod Mini", zm.object({ n: zm.number() })],
  ["Zod 3", z3.object({ n: z3.number() })],
  ["Standard JSON Schema", standard],
  ["plain JSON Schema", Object.freeze(plain)],
])("%s", (_, inputSchema) => {
  test("is shown to the model and enforced", async () => {
    const tool = defineTool({ name: "double", description: "Doubles", inputSchema, call: ({ n }) => n * 2 });
    const { agent, model } = scriptedAgent(
      [together(callsTool("double", { n: 2 }), callsTool("double", { n: "2" })), says("Ok")],
      {
        tools: [tool],
      },
    );
    await agent.run("Go");
    const shown = model.requests[0].tools.find(({ name }) => name === "double").input_schema;
    expect(shown).toMatchObject({ type: "object", properties: { n: { type: "number" } }, required: ["n"] });
    expect(resultsIn(model.requests[1])).toMatchObject([
      { content: "4" },
      { is_error: true, content: expect.stringMatching(/^The input does not fit.*\n- n: .*\nFix it/) },
    ]);
  });
});

test("a schema's defaults and transforms reach the tool", async () => {
  const inputSchema = z.object({ day: z.string().transform((day) => new Date(day)), n: z.number().default(3) });
  const tool = defineTool({ name: "t", description: "", inputSchema, call: ({ day, n }) => day.getUTCFullYear() + n });
  expect((await testTool(tool, { day: "2027-01-02" })).text).toBe("2030");
});

test("a tool that is wrongly defined says what to fix", async () => {
  const base = { name: "t", description: "", inputSchema: plain, call: () => 1 };
  expect(() => defineTool({ ...base, name: "a b" })).toThrow(/`name` must be/);
  expect(() => defineTool({ ...base, call: undefined })).toThrow(/`call` must be/);
  expect(() => defineTool({ ...base, inputSchema: { n: z.number() } })).toThrow(/z\.object/);
  await expect(testTool(defineTool({ ...base, inputSchema: z.string() }), {})).rejects.toThrow(
    /must describe one object/,
  );
});

test("each mistake of the model gets an error that says how to correct it", async () => {
  const nested = `${'{"a":'.repeat(5000)}1${"}".repeat(5000)}`;
  const raw = (rawInput) => ({ content: [{ type: "tool_use", name: "strict", rawInput }] });
  const call = vi.fn();
  const { agent, model } = scriptedAgent(
    [
      together(
        callsTool("nope"),
        raw('{"n":'),
        raw("[1]"),
        raw(nested),
        callsTool("strict", { n: 1, m: 2 }),
        callsTool("strict", { n: 0 }),
      ),
      says("Ok"),
    ],
    {
      tools: [
        simpleTool("strict", call, {
          inputSchema: plain,
          validateInput: ({ n }) => (n > 0 ? undefined : "n must be positive"),
        }),
      ],
    },
  );
  await agent.run("Go");
  expect(call).not.toHaveBeenCalled();
  expect(resultsIn(model.requests[1]).map(({ content }) => content)).toEqual([
    expect.stringMatching(/no tool named "nope".*strict/),
    expect.stringContaining("one valid JSON object"),
    expect.stringContaining("not a JSON object"),
    expect.stringContaining("100 levels"),
    expect.stringContaining('"m"'),
    "n must be positive",
  ]);
});

test.each([
  ["text", "hi", "hi"],
  ["JSON", { n: 1n, set: new Set([1]) }, '{"n":"1","set":[1]}'],
  ["rows that look like blocks", [{ type: "text", text: "a", id: 1 }], '[{"type":"text","text":"a","id":1}]'],
  ["an image", image, [image]],
  ["blocks", [{ type: "text", text: "See" }, image], [{ type: "text", text: "See" }, image]],
  ["an error with an image", toolResult({ content: [{ type: "text", text: "Bad" }, image], isError: true }), "Bad"],
])("a result can be %s", async (_, returned, content) => {
  expect(
    (
      await testTool(
        simpleTool("t", () => returned),
        {},
      )
    ).content,
  ).toEqual(content);
});

test("the steps run in order, on the final input", async () => {
  const steps = [];
  const note = (step, n) => void steps.push(`${step} ${n}`);
  const tool = simpleTool("t", ({ n }) => note("call", n) ?? "secret", {
    validateInput: ({ n }) => note("validate", n),
  });
  const handlers = [
    on(beforeTool, ({ input }) => note("before", input.n) ?? { input: { n: 2 } }),
    on(authorize, ({ call }) => note("authorize", call.input.n)),
    on(afterTool, ({ call, result }) => note("after", call.input.n) ?? { result: { ...result, content: "[removed]" } }),
  ];
  expect((await testTool(tool, { n: 1 }, { extensions: [{ name: "spy", handlers }] })).text).toBe("[removed]");
  expect(steps).toEqual(["validate 1", "before 1", "validate 2", "authorize 2", "call 2", "after 2"]);
});

test.each([
  ["a before-tool handler that throws", {}, [on(beforeTool, () => JSON.parse("{"))]],
  ["an authorize handler that throws", {}, [on(authorize, () => JSON.parse("{"))]],
  ["a misspelt verdict", {}, [on(authorize, () => ({ behavior: "block" }))]],
  ["a checkPermissions that throws", { checkPermissions: () => JSON.parse("{") }, []],
  ["a checkPermissions that returns false", { checkPermissions: () => false }, []],
])("%s denies", async (_, members, handlers) => {
  const call = vi.fn();
  const result = await testTool(simpleTool("t", call, members), {}, { extensions: [{ name: "guard", handlers }] });
  expect(result.text).toMatch(/^Permission denied. A permission check failed/);
  expect(call).not.toHaveBeenCalled();
});

test("an after-tool handler that throws withholds the result", async () => {
  const extensions = [{ name: "redact", handlers: [on(afterTool, () => JSON.parse("{"))] }];
  expect(
    (
      await testTool(
        simpleTool("t", () => "secret"),
        {},
        { extensions },
      )
    ).text,
  ).toMatch(/^The tool ran, but its result is withheld/);
});

test("timeoutMs aborts the call and not the run", async () => {
  const result = await testTool(
    simpleTool("t", (_, { signal }) => untilAborted(signal), { timeoutMs: 10 }),
    {},
  );
  expect(result).toMatchObject({ isError: true, text: expect.stringContaining("longer than 10 ms") });
});

test("a description is rendered once per session, and a disabled tool is neither offered nor run", async () => {
  const description = vi.fn(({ context }) => `For ${context.user}`);
  const admin = vi.fn();
  const { agent, model } = scriptedAgent([callsTool("admin"), says("Ok"), says("Ok")], {
    tools: [
      simpleTool("b", () => 1, { description }),
      simpleTool("admin", admin, { isEnabled: ({ context }) => context.isAdmin === true }),
      simpleTool("a", () => 1),
    ],
  });
  const session = agent.session({ context: { user: "ada" } });
  await session.run("One");
  await session.run("Two");
  expect(model.requests[2].tools.map(({ name }) => name)).toEqual(["ReadResult", "a", "b"]);
  expect(model.requests[2].tools[2].description).toBe("For ada");
  expect(description).toHaveBeenCalledOnce();
  expect(admin).not.toHaveBeenCalled();
});

describe("the result budget", () => {
  const text = Array.from({ length: 20_000 }, (_, n) => `line ${n} 😀`).join("\n");
  const handle = "result-big";

  test("a long result becomes a preview, and ReadResult pages back all of it", async () => {
    let whole = "";
    const { agent, model } = scriptedAgent(
      ({ request, index }) => {
        if (index === 0) return callsTool("big", {}, { id: "big" });
        const page = /^(.*)\n\[Characters \d+ to (\d+) of \d+\. (.*)\]$/s.exec(resultsIn(request).at(-1).content);
        whole += page?.[1] ?? "";
        return page?.[3].includes("end")
          ? says("Done")
          : callsTool("ReadResult", { handle, offset: Number(page?.[2] ?? 0), limit: 49_999 });
      },
      { tools: [simpleTool("big", () => text)] },
    );
    await agent.run("Go");
    const preview = resultsIn(model.requests[1])[0].content;
    expect(preview.length).toBeLessThan(3500);
    expect(preview).toMatch(/^line 0 .*"result-big".*line 19999 😀$/s);
    expect(whole).toBe(text);
  });

  test("it can be searched, but only by its own session", async () => {
    const search = callsTool("ReadResult", { handle, pattern: "LINE 12345" });
    const { agent, model } = scriptedAgent(
      [callsTool("big", {}, { id: "big" }), search, says("Ok"), search, says("Ok")],
      {
        tools: [simpleTool("big", () => text)],
      },
    );
    await agent.run("Go");
    await agent.run("Go");
    expect(resultsIn(model.requests[2])[1].content).toMatch(new RegExp(`^offset ${text.indexOf("line 12345")}: `));
    expect(resultsIn(model.requests[4])[0].is_error).toBe(true);
  });

  test("a turn has a total", async () => {
    const { agent, model } = scriptedAgent([together(...Array(8).fill(callsTool("part"))), says("Ok")], {
      tools: [simpleTool("part", () => "x".repeat(45_000))],
    });
    await agent.run("Go");
    expect(resultsIn(model.requests[1]).map(({ content }) => content.length === 45_000)).toEqual([
      ...Array(4).fill(true),
      ...Array(4).fill(false),
    ]);
  });
});
