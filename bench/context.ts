import { type AgentOptions, createAgent, defineTool } from "halyard";
import { modelTable } from "halyard/anthropic";
import { priceUsd, totalInputTokens } from "halyard/core";
import {
  callsTool,
  fakeClock,
  type StepSource,
  says,
  scriptedModel,
  startMockApi,
  thinks,
  together,
} from "halyard/testing";
import { header, percent, row } from "./support/table.js";

// Usage: npm run bench -- context [--sweep] [--http] [turns]

const MODEL = "claude-sonnet-5-6";
const models = { [MODEL]: { contextWindow: 200_000 } };
const CONSTRAINTS = "Never touch the billing schema, and keep every public name as it is.";
const SECONDS_PER_TURN = 10;
const SUMMARY_CHARS = 8000;
const flags = process.argv.slice(2);
const usualTurns = Number(flags.find((flag) => /^\d+$/.test(flag)) ?? 1000);

type Compaction = Exclude<AgentOptions["compaction"], false | undefined>;

function seeded(seed: number): () => number {
  let state = seed;
  return () => {
    state = (Math.imul(state, 1_664_525) + 1_013_904_223) >>> 0;
    return state / 2 ** 32;
  };
}

const filler = (label: string, chars: number): string => `${label} `.padEnd(chars, "the quick brown fox jumps. ");

/** Every reply thinks and makes one call; three in ten also say something. The summariser repeats no constraint. */
async function simulate(
  turns: number,
  commandShare: number,
  compaction: Compaction,
): Promise<{ cells: string[]; costUsd: number }> {
  const random = seeded(7);
  const clock = fakeClock();
  let turn = 0;
  let keptConstraints = false;
  const script: StepSource = async ({ request }) => {
    if (request.compaction || JSON.stringify(request.messages.at(-1)).includes("Write a summary")) {
      return says(filler("Summary", SUMMARY_CHARS));
    }
    await clock.advance(SECONDS_PER_TURN * 1000);
    if (++turn === turns) {
      keptConstraints = JSON.stringify(request.messages).includes(CONSTRAINTS);
      return says("Done.");
    }
    const bytes = Math.round(200 * 250 ** random());
    const call = callsTool(random() < commandShare ? "command" : "read", { target: `item-${turn}`, bytes });
    return together(thinks(filler(`Thought ${turn}`, 400)), random() < 0.3 ? says(filler("Next", 150)) : {}, call);
  };
  const tools = ["read", "command"].map((name) =>
    defineTool({
      name,
      description: filler(name, 2000),
      inputSchema: {
        type: "object",
        properties: { target: { type: "string" }, bytes: { type: "integer" } },
        required: ["target", "bytes"],
      },
      isReadOnly: name === "read",
      call: ({ target, bytes }) => filler(target, bytes),
    }),
  );
  const settings = { models, clock, keepRequests: false };
  await using api = flags.includes("--http") ? await startMockApi(script, settings) : undefined;
  const direct = scriptedModel(script, settings);
  await using agent = createAgent({
    models,
    tools,
    compaction,
    systemPrompt: filler("System", 10_000),
    thinking: { type: "adaptive" },
    ...(api ? { anthropic: api.anthropic, deps: { clock } } : { deps: direct.deps }),
  });
  let [batches, summaries] = [0, 0];
  agent.on("compacted", ({ tailMessages, summary }) => {
    if (tailMessages !== undefined) batches++;
    if (summary !== undefined) summaries++;
  });
  await agent.run(`Work through the backlog. ${CONSTRAINTS}`);

  const { bill, rejections } = api ?? direct;
  const inputTokens = totalInputTokens(bill.usage);
  const uncached = priceUsd(
    { ...bill.usage, inputTokens, cacheReadTokens: 0, cacheWriteTokens: 0 },
    modelTable(models)(MODEL),
  );
  const readShare = percent(bill.usage.cacheReadTokens / inputTokens);
  const dollars = [bill.costUsd, uncached].map((usd) => `$${usd.toFixed(2)}`);
  const cells = [
    ...dollars,
    readShare,
    `${batches} (${summaries})`,
    String(rejections.length),
    keptConstraints ? "kept" : "LOST",
  ];
  return { cells, costUsd: bill.costUsd };
}

const SUMMARIES_ALONE = { levels: { snip: false, microCompact: false, collapse: false } } as const;
const sweep = [60_000, 80_000, 100_000, 125_000, 150_000, 180_000].map((triggerTokens) => ({ triggerTokens }));
const cases = [
  ...[0, 0.3, 1].map((commandShare) => ({ turns: usualTurns, commandShare, options: {} })),
  ...(flags.includes("--sweep")
    ? [...sweep, { keepRecentTokens: 6000 }, { keepRecentTokens: 24_000 }].map((options) => ({
        turns: usualTurns,
        commandShare: 0.3,
        options,
      }))
    : flags.includes("--http")
      ? []
      : [{ turns: usualTurns * 10, commandShare: 0.3, options: {} }]),
];

header(
  "Turns",
  "Results that cannot be cleared",
  "Options",
  "Summaries alone",
  "Ladder",
  "Without caching",
  "Cache reads",
  "Batches (summaries)",
  "Rejected",
  "Constraints",
);
for (const { turns, commandShare, options } of cases) {
  const alone = await simulate(turns, commandShare, { ...options, ...SUMMARIES_ALONE });
  const { cells } = await simulate(turns, commandShare, options);
  const named =
    Object.entries(options)
      .map((option) => option.join(" "))
      .join() || "defaults";
  row(String(turns), `${commandShare * 100}%`, named, `$${alone.costUsd.toFixed(2)}`, ...cells);
}
