// npm run bench -- agents
// What an in-process subagent costs: with a model that costs nothing, and through the built-in client.
import { fork } from "node:child_process";
import { once } from "node:events";
import { setFlagsFromString } from "node:v8";
import { runInNewContext } from "node:vm";
import { type Agent, type AgentOptions, type CallModel, createAgent, defineTool } from "halyard";
import { anthropicModel } from "halyard/anthropic";
import { codingTools } from "halyard/coding";
import { fileStore } from "halyard/file-store";
import { CALLS, type Move, moveFor, TASK } from "./agents/script.js";
import { median } from "./support/measure.js";
import { scratchFolder } from "./support/scratch.js";
import { header, row } from "./support/table.js";

setFlagsFromString("--expose-gc");
const collectGarbage = runInNewContext("gc") as () => void;

const noop = defineTool({
  name: "noop",
  description: "Does nothing",
  inputSchema: { type: "object" },
  call: () => "Ok",
});

let calls = 0;
const toolUse = (name: string, input = {}) => ({ type: "tool_use", id: `call${calls++}`, name, input }) as const;

const freeModel: CallModel = (request) => {
  const call = CALLS[moveFor(request)];
  return { content: call ? [toolUse(call.name, call.input)] : "Done" };
};

function cpuMs(): number {
  const { user, system } = process.cpuUsage();
  return (user + system) / 1000;
}

function boot(options: AgentOptions, callModel: CallModel): Agent {
  return createAgent({ ...options, agents: {}, agentLimits: { maxConcurrent: 10_000 }, deps: { callModel } });
}

/** From the start of one reply to that of the next: the parent's own after an ordinary call, or a new child's first. */
async function cpuOf(options: AgentOptions, model: CallModel, runs: number): Promise<Record<Move, number[]>> {
  const spans: Record<Move, number[]> = { turn: [], start: [], end: [], finish: [] };
  let open: { readonly move: Move; readonly since: number } | undefined;
  await using agent = boot(options, async (request, call) => {
    const reply = await model(request, call);
    const now = cpuMs();
    if (open) spans[open.move].push(now - open.since);
    open = { move: moveFor(request), since: now };
    return reply;
  });
  for (let run = 0; run < runs; run++) await agent.run("Go");
  return spans;
}

/** The heap that each child holds while it waits for its model, with its entries in its parent's log. */
async function liveKilobytes(options: AgentOptions, children: number): Promise<number> {
  const heap = (): number => {
    collectGarbage();
    return process.memoryUsage().heapUsed;
  };
  const waiting: (() => void)[] = [];
  let [before, after] = [0, 0];
  await using agent = boot(options, async (request) => {
    if (moveFor(request) === "end") {
      await new Promise<void>((resolve) => {
        if (waiting.push(resolve) < children) return;
        after = heap();
        for (const release of waiting) release();
      });
    } else if (request.messages.length === 1) {
      before = heap();
      return {
        content: Array.from({ length: children }, () => toolUse("Agent", { ...TASK, run_in_background: true })),
      };
    }
    return { content: "Done" };
  });
  await agent.run("Go");
  return (after - before) / children / 1024;
}

using folder = scratchFolder();
const api = fork(new URL("agents/api.ts", import.meta.url));
const [anthropic] = await once(api, "message");
const client = anthropicModel(anthropic);
const inMemory = { tools: [noop, ...codingTools()] };
const onDisk = { ...inMemory, store: fileStore(folder.path) };

header("CPU ms", "An ordinary turn", "A turn that starts a child", "The start, in turns", "Ending it");
for (const [name, options, model, runs] of [
  ["A free model", inMemory, freeModel, 200],
  ["A free model, on the file store", onDisk, freeModel, 5],
  ["Over HTTP", inMemory, client, 20],
  ["Over HTTP, on the file store", onDisk, client, 5],
] as const) {
  await cpuOf(options, model, runs);
  const spans = await cpuOf(options, model, runs);
  const [turn, start] = [median(spans.turn), median(spans.start)];
  row(name, turn, start, (start - turn) / turn, median(spans.end));
}
api.disconnect();

header("KB of heap", "Each of 50 live children", "Each of 500");
for (const [name, options] of Object.entries({ "In memory": inMemory, "On the file store": onDisk })) {
  await liveKilobytes(options, 50);
  row(name, await liveKilobytes(options, 50), await liveKilobytes(options, 500));
}
