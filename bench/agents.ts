// npx tsx bench/agents.ts
// What an in-process subagent costs, with a model that costs nothing.
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setFlagsFromString } from "node:v8";
import { runInNewContext } from "node:vm";
import { type Agent, type AgentOptions, type CallModel, createAgent, defineTool, type ModelRequest } from "halyard";
import { codingTools } from "halyard/coding";
import { fileStore } from "halyard/file-store";

setFlagsFromString("--expose-gc");
const collectGarbage = runInNewContext("gc") as () => void;

const noop = defineTool({
  name: "noop",
  description: "Does nothing",
  inputSchema: { type: "object" },
  call: () => "Ok",
});
const folder = mkdtempSync(join(tmpdir(), "halyard-bench-"));
const tools = [noop, ...codingTools()];
const SETUPS: { name: string; options: AgentOptions; runs: number }[] = [
  { name: "one tool", options: { tools: [noop] }, runs: 200 },
  { name: "coding tools", options: { tools }, runs: 200 },
  { name: "coding tools, file store", options: { tools, store: fileStore(folder) }, runs: 5 },
];
const TURNS = 20;

let calls = 0;
const call = (name: string, input = {}) => ({ type: "tool_use", id: `call${calls++}`, name, input }) as const;
const startChild = (more = {}) => call("Agent", { description: "Work", prompt: "Work", ...more });
const isChild = ({ system }: ModelRequest): boolean => system.length > 0;

function cpuMs(): number {
  const { user, system } = process.cpuUsage();
  return (user + system) / 1000;
}

const median = (values: number[]): number => values.sort((a, b) => a - b)[values.length >> 1] ?? 0;

function boot(options: AgentOptions, callModel: CallModel): Agent {
  return createAgent({ ...options, agents: {}, agentLimits: { maxConcurrent: 10_000 }, deps: { callModel } });
}

/** From one request to the next: the parent's own after an ordinary call, or a new child's first. */
async function cpuOf(options: AgentOptions, runs: number): Promise<number[]> {
  const spans = { turn: [] as number[], start: [] as number[], end: [] as number[] };
  let open: { kind: keyof typeof spans; since: number } | undefined;
  const agent = boot(options, (request) => {
    if (open) spans[open.kind].push(cpuMs() - open.since);
    const turn = request.messages.length >> 1;
    const kind = isChild(request) ? "end" : turn % 2 === 0 ? "turn" : "start";
    open = turn < TURNS ? { kind, since: cpuMs() } : undefined;
    return { content: !open || kind === "end" ? "Done" : [kind === "turn" ? call("noop") : startChild()] };
  });
  for (let run = 0; run < runs; run++) await agent.run("Go");
  await agent.close();
  return Object.values(spans).map(median);
}

/** The heap that each child holds while it waits for its model, with its entries in its parent's log. */
async function liveKilobytes(options: AgentOptions, children: number): Promise<number> {
  const heap = (): number => {
    collectGarbage();
    return process.memoryUsage().heapUsed;
  };
  const waiting: (() => void)[] = [];
  let [before, after] = [0, 0];
  const agent = boot(options, async (request) => {
    if (isChild(request)) {
      await new Promise<void>((resolve) => {
        if (waiting.push(resolve) < children) return;
        after = heap();
        for (const release of waiting) release();
      });
    } else if (request.messages.length === 1) {
      before = heap();
      return { content: Array.from({ length: children }, () => startChild({ run_in_background: true })) };
    }
    return { content: "Done" };
  });
  await agent.run("Go");
  await agent.close();
  return (after - before) / children / 1024;
}

const columns = [
  "Ordinary turn, ms",
  "Turn that starts a child, ms",
  "The start, in turns",
  "End it, ms",
  "KB each of 50",
  "KB each of 500",
];
console.log(`| | ${columns.join(" | ")} |\n|---|${"---|".repeat(columns.length)}`);
for (const { name, options, runs } of SETUPS) {
  await cpuOf(options, runs);
  const [turn = 0, start = 0, end = 0] = await cpuOf(options, runs);
  await liveKilobytes(options, 50);
  const kilobytes = [await liveKilobytes(options, 50), await liveKilobytes(options, 500)].map((value) =>
    value.toFixed(0),
  );
  const cells = [turn.toFixed(3), start.toFixed(3), ((start - turn) / turn).toFixed(2), end.toFixed(3), ...kilobytes];
  console.log(`| ${name} | ${cells.join(" | ")} |`);
}
rmSync(folder, { recursive: true });
