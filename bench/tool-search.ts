import { createAgent, type ModelRequest } from "halyard";
import { callsTool, says, scriptedModel } from "halyard/testing";
import { costOf } from "./support/measure.js";
import { header, percent, row } from "./support/table.js";
import { catalogue } from "./tool-search/catalogue.js";
import { QUERIES } from "./tool-search/queries.js";

const MODEL = "claude-sonnet-5-6";

/** The input tokens that the test model counts in a first request. */
async function firstRequestTokens(copies: number, shouldDefer: boolean, toolReferences: boolean): Promise<number> {
  const models = { [MODEL]: { toolReferences } };
  const model = scriptedModel([says("Hello.")], { models });
  await using agent = createAgent({ models, tools: toolsFor(copies, shouldDefer), deps: model.deps });
  const { usage } = await agent.run("Hi");
  return usage.inputTokens + usage.cacheWriteTokens;
}

/** Further copies stand for the same servers under other names. */
function toolsFor(copies: number, shouldDefer: boolean): ReturnType<typeof catalogue> {
  return Array.from({ length: copies }, (_, copy) =>
    catalogue({ shouldDefer }).map((tool) => ({ ...tool, name: copy === 0 ? tool.name : `site${copy}_${tool.name}` })),
  ).flat();
}

async function search(copies: number): Promise<{ misses: string[]; cpuMs: number }> {
  const replies = QUERIES.map(([query]) => callsTool("ToolSearch", { query }));
  let last: ModelRequest | undefined;
  const callModel = (request: ModelRequest): never => {
    last = request;
    return (replies.shift() ?? says("Done.")) as never;
  };
  await using agent = createAgent({ tools: toolsFor(copies, true), compaction: false, deps: { callModel } });
  const { cpuMs } = await costOf(() => agent.run("Go"), { rounds: 1 });
  const results = last?.messages.flatMap(({ content }) => content.filter(({ type }) => type === "tool_result")) ?? [];
  const misses = QUERIES.filter(([, tool], index) => !JSON.stringify(results[index]).includes(`${tool}"`));
  return { misses: misses.map(([query]) => query), cpuMs };
}

header("Tools", "All loaded", "Deferred", "Portable", `CPU ms for ${QUERIES.length} searches`);
for (const copies of [1, 10]) {
  const all = await firstRequestTokens(copies, false, true);
  const shares = [];
  for (const toolReferences of [true, false]) {
    const tokens = await firstRequestTokens(copies, true, toolReferences);
    shares.push(`${tokens} (${percent(tokens / all)})`);
  }
  const { cpuMs } = await search(copies);
  row(copies * 500, `${all} tokens`, ...shares, cpuMs);
}
const { misses } = await search(1);
const found = QUERIES.length - misses.length;
console.log(
  `\nIn the top 5: ${found} of ${QUERIES.length} model-labelled queries (${percent(found / QUERIES.length)}).`,
);
console.log(`Missed: ${misses.join("; ")}`);
