import { fromAiSdkTools } from "halyard/ai-sdk";
import { callsTool, says, together } from "halyard/testing";
import { describe, expect, test } from "vitest";
import { z } from "zod";
import { resultsIn, scriptedAgent } from "./support/index.js";

const ai = Number.parseInt(process.versions.node, 10) >= 22 ? await import("ai") : undefined;

describe.skipIf(!ai)("AI SDK tools", () => {
  test("are named by their keys, and validated whatever made their schemas", async () => {
    const shape = { type: "object", properties: { n: { type: "number" } }, required: ["n"] };
    const schemas = {
      zod: z.object({ n: z.number() }),
      wrapped: ai.zodSchema(z.object({ n: z.number() })),
      plain: ai.jsonSchema(shape),
      late: () => ai.jsonSchema(Promise.resolve(shape)),
    };
    const execute = ({ n }, { messages, context }) => [n * 2, messages.at(-1).role, context];
    const set = Object.fromEntries(
      Object.entries(schemas).map(([name, inputSchema]) => [name, ai.tool({ inputSchema, execute })]),
    );
    const calls = Object.keys(set).flatMap((name) => [callsTool(name, { n: 2 }), callsTool(name, { n: "x" })]);
    const { agent, model } = scriptedAgent([together(...calls), says("Done")], { tools: fromAiSdkTools(set) });
    await agent.session({ context: "ada" }).run("Go");
    const outcomes = resultsIn(model.requests[1]).map(({ content, is_error }) => is_error || content);
    expect(outcomes).toEqual(Array(4).fill(['[4,"user","ada"]', true]).flat());
    expect(model.requests[0].tools.find(({ name }) => name === "late").input_schema).toEqual(shape);
  });

  test.each([
    [true, "paused"],
    [async ({ usd }) => usd > 50, "paused"],
    [async ({ usd }) => usd > 500, "completed"],
  ])("needsApproval %s asks, whatever the rules allow", async (needsApproval, status) => {
    const paid = [];
    const pay = ai.tool({
      inputSchema: z.object({ usd: z.number() }),
      needsApproval,
      execute: ({ usd }) => paid.push(usd),
    });
    const options = { tools: fromAiSdkTools({ pay }), permissions: { allow: ["pay"] } };
    const result = await scriptedAgent([callsTool("pay", { usd: 90 }), says("Paid")], options).agent.run("Go");
    expect([result.status, paid.length]).toEqual([status, status === "paused" ? 0 : 1]);
    for (const { id } of result.approvals) {
      await result.session.respond(id, { behavior: "allow" });
      await result.session.resume();
    }
    expect(paid).toEqual([90]);
  });

  test("a streaming tool reports progress, and toModelOutput says what the model sees", async () => {
    const count = ai.tool({
      inputSchema: z.object({}),
      async *execute() {
        yield* [1, 2];
      },
      toModelOutput: ({ output }) => ({
        type: "content",
        value: [
          { type: "file", mediaType: "text/plain", data: { type: "data", data: Buffer.from(`Last: ${output}`) } },
        ],
      }),
    });
    const { agent, model, eventsOf } = scriptedAgent([callsTool("count"), says("Done")], {
      tools: fromAiSdkTools({ count }),
    });
    await agent.run("Go");
    expect(eventsOf("tool_progress").map(({ progress }) => progress)).toEqual([1, 2]);
    expect(resultsIn(model.requests[1])[0].content).toEqual([{ type: "text", text: "Last: 2" }]);
  });

  test("one that cannot be run here is refused", () => {
    const inputSchema = z.object({});
    expect(() => fromAiSdkTools({ ask: ai.tool({ inputSchema }) })).toThrow('"ask": it has no `execute`');
    expect(() => fromAiSdkTools(ai.tool({ inputSchema, execute: () => 1 }))).toThrow("takes tools by name");
  });
});
