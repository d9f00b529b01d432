// What retry and the spending cap cost, and how closely the cap holds: npm run bench -- recovery
import { type AgentOptions, type CallModel, createAgent, defineTool, ModelError } from "halyard";
import { callsTool, fakeClock, says, scriptedModel, together } from "halyard/testing";
import { cpuMs, median } from "./support/measure.js";
import { header, percent, row } from "./support/table.js";

const reading = (text: string) => [
  defineTool({ name: "read", description: "Reads", inputSchema: { type: "object" }, call: () => text }),
];
const CALL = { type: "tool_use", id: "call", name: "read", input: {} } as const;

async function microsecondsPerTurn(turns: number, options: AgentOptions, failsFirst = false): Promise<number> {
  let requests = 0;
  const callModel: CallModel = () => {
    if (failsFirst && requests++ % 2 === 0) throw new ModelError({ kind: "overloaded", message: "Busy", status: 529 });
    return { content: [CALL], usage: { input_tokens: 1000, output_tokens: 10 } };
  };
  const deps = { callModel, clock: fakeClock({ skipWaits: true }) };
  await using agent = createAgent({ ...options, maxTurns: turns, tools: reading("ok"), deps });
  return ((await cpuMs(() => agent.run("Work"), { rounds: 9, calls: 2000 / turns })) * 1000) / turns;
}

header("CPU µs per turn", "100 turns", "1,000 turns");
for (const [name, options, failsFirst] of [
  ["Defaults", {}, false],
  ["With a cap", { maxBudgetUsd: 1000 }, false],
  ["Every request fails once", {}, true],
] as const) {
  const small = await microsecondsPerTurn(100, options, failsFirst);
  row(name, small, await microsecondsPerTurn(1000, options, failsFirst));
}

const words = (tokens: number): string => "word ".repeat(Math.round(tokens * 0.74));

function countingMock(charsPerToken: number, replyTokens: number): CallModel {
  return ({ system, tools, messages, maxOutputTokens }) => {
    const output_tokens = Math.min(replyTokens, maxOutputTokens);
    return {
      content: [{ type: "text", text: "w".repeat(output_tokens * charsPerToken) }, CALL],
      stop_reason: replyTokens > maxOutputTokens ? "max_tokens" : "tool_use",
      usage: {
        input_tokens: Math.ceil(JSON.stringify([system, tools, messages]).length / charsPerToken),
        output_tokens,
      },
    };
  };
}

const servers: Record<string, (replyTokens: number) => CallModel> = {
  "The test model, with its cache": (replyTokens) =>
    scriptedModel(() => together(says(words(replyTokens)), callsTool("read")), { keepRequests: false }).call,
  "No cache, 2 characters a token": (replyTokens) => countingMock(2, replyTokens),
  "No cache, 5 characters a token": (replyTokens) => countingMock(5, replyTokens),
};

header("Share of the cap that endless work uses", "Runs", "Least", "Median", "Most");
for (const [name, serve] of Object.entries(servers)) {
  const shares: number[] = [];
  for (const maxBudgetUsd of [0.25, 0.5, 1, 2]) {
    for (const replyTokens of [50, 1000, 8000, 100_000]) {
      for (const resultTokens of [200, 1000, 4000]) {
        const tools = reading(words(resultTokens));
        await using agent = createAgent({ maxBudgetUsd, tools, deps: { callModel: serve(replyTokens) } });
        shares.push((await agent.run(words(3000))).costUsd / maxBudgetUsd);
      }
    }
  }
  row(name, shares.length, ...[Math.min(...shares), median(shares), Math.max(...shares)].map(percent));
}
