import { createAgent, type ModelRequest } from "halyard";
import { callsTool, says, scriptedModel } from "halyard/testing";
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
  const before = process.cpuUsage();
  await agent.run("Go");
  const { user, system } = process.cpuUsage(before);
  const results = last?.messages.flatMap(({ content }) => content.filter(({ type }) => type === "tool_result")) ?? [];
  const misses = QUERIES.filter(([, tool], index) => !JSON.stringify(results[index]).includes(`${tool}"`));
  return { misses: misses.map(([query]) => query), cpuMs: (user + system) / 1000 };
}

const percent = (share: number): string => `${(share * 100).toFixed(1)}%`;

console.log(`| Tools | All loaded | Deferred | Portable | CPU for ${QUERIES.length} searches |\n|---|---|---|---|---|`);
for (const copies of [1, 10]) {
  const all = await firstRequestTokens(copies, false, true);
  const shares = [];
  for (const toolReferences of [true, false]) {
    const tokens = await firstRequestTokens(copies, true, toolReferences);
    shares.push(`${tokens} (${percent(tokens / all)})`);
  }
  const { cpuMs } = await search(copies);
  console.log(`| ${copies * 500} | ${all} tokens | ${shares.join(" | ")} | ${cpuMs.toFixed(0)} ms |`);
}
const { misses } = await search(1);
const found = QUERIES.length - misses.length;
console.log(
  `\nIn the top 5: ${found} of ${QUERIES.length} model-labelled queries (${percent(found / QUERIES.length)}).`,
);
console.log(`Missed: ${misses.join("; ")}`);
