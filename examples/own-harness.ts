// A harness composed by hand, without createAgent: npx tsx examples/own-harness.ts
import assert from "node:assert/strict";
import { anthropicModel, modelTable } from "halyard/anthropic";
import { beforeStop, createDeps, type Extension, memoryStore, on, openLog, query, reminder } from "halyard/core";
import { callsTool, says, startMockApi } from "halyard/testing";
import { defineTool, toolDeps } from "halyard/tools";

const tides = defineTool({
  name: "tides",
  description: "Today's high tide at a harbour",
  inputSchema: { type: "object", properties: { harbour: { type: "string" } }, required: ["harbour"] },
  isReadOnly: true,
  call: ({ harbour }) => ({ harbour, highTide: "14:05", zone: "UTC" }),
});

const insistOnTimeZone: Extension = {
  name: "insist-on-time-zone",
  handlers: [
    on(beforeStop, ({ text }, { view }) => {
      // Counted from the log, so a restart cannot reset the limit.
      if (text.includes("UTC") || view.attempts("missing_time_zone") > 0) return undefined;
      return { reason: "missing_time_zone", append: [reminder("Name the time zone.")] };
    }),
  ],
};

await using api = await startMockApi([
  callsTool("tides", { harbour: "Brest" }),
  says("High tide is at 14:05."),
  says("High tide is at 14:05 UTC."),
]);

const deps = createDeps({
  callModel: anthropicModel(api.anthropic),
  modelFacts: modelTable(),
  ...toolDeps([tides]),
  extensions: [insistOnTimeZone],
});

const log = await openLog({ store: memoryStore(), session: { tenant: "", id: "demo" } }, deps);
try {
  const params = { log, prompt: "When is high tide in Brest?", settings: { model: "claude-sonnet-5-6" } };
  for await (const event of query(params, deps)) {
    if (event.type === "continued") console.log(`continued: ${event.reason}`);
  }
} finally {
  await log.close();
}
assert.equal(log.view.run?.text, "High tide is at 14:05 UTC.");
console.log(log.view.run.text);
