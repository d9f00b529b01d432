// Many sessions in one process, with faults, aborts and compaction: npm run soak -- --minutes 10 --sessions 1000
import { fork, spawnSync } from "node:child_process";
import { once, setMaxListeners } from "node:events";
import { mkdtempSync, readdirSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { monitorEventLoopDelay } from "node:perf_hooks";
import { setTimeout as sleep } from "node:timers/promises";
import { parseArgs } from "node:util";
import { createAgent } from "halyard";
import type { ApiReport } from "./soak/api.js";
import { converse, tools } from "./soak/workload.js";

const HEAP_SAMPLES = 30;
/** The mean heap of the last third may pass that of the middle third by this share. The first third is warm-up. */
const MAX_HEAP_GROWTH = 0.05;
const DELAY_RESOLUTION_MS = 10;
const WIND_DOWN_MS = 60_000;
const SETTLE_MS = 2000;

const { values } = parseArgs({
  options: {
    minutes: { type: "string", default: "10" },
    sessions: { type: "string", default: "1000" },
    // Model requests a second, over all sessions. The mock's replies are slowed down to match.
    rate: { type: "string", default: "100" },
  },
});
const [minutes, sessions, rate] = [Number(values.minutes), Number(values.sessions), Number(values.rate)];
if (!(minutes > 0 && sessions >= 1 && rate > 0))
  throw new Error("--minutes, --sessions and --rate take numbers above 0.");
const { gc } = globalThis;
if (!gc) throw new Error("The soak needs --expose-gc. Start it with `npm run soak`.");
const replyMs = (sessions / rate) * 1000;

const cwd = mkdtempSync(join(tmpdir(), "halyard-soak-"));
process.on("exit", () => rmSync(cwd, { recursive: true, force: true }));
process.env = { PATH: process.env.PATH, HOME: cwd };

const counts = new Map<string, number>();
const problems = new Map<string, number>();
const addTo = (tally: Map<string, number>) => (name: string) => void tally.set(name, (tally.get(name) ?? 0) + 1);
const fail = addTo(problems);
process.on("warning", (warning) => fail(`Node warned: ${warning.message}`));

/** What keeps the process alive, its children, and its open files and sockets, which need not. */
function held(): string[] {
  const children = spawnSync("pgrep", ["-lP", String(process.pid)], { encoding: "utf8" }).stdout.match(/.+/g) ?? [];
  const descriptors = readdirSync("/dev/fd").map(() => "a file descriptor");
  return [...process.getActiveResourcesInfo(), ...children.map((child) => `the child ${child}`), ...descriptors];
}

const mock = fork(new URL("soak/api.ts", import.meta.url), [String(replyMs)]);
const [anthropic] = await once(mock, "message");
console.error(`Running ${sessions} sessions for ${minutes} min.`);
const heldBefore = held();
// The one option that is not a default, apart from where the model is and what the tools are.
const agent = createAgent({ anthropic, cwd, tools, compaction: { triggerTokens: 6000 } });

const timeUp = new AbortController();
setMaxListeners(0, timeUp.signal);
const workload = { agent, cwd, runMs: 4 * replyMs, signal: timeUp.signal, count: addTo(counts), fail };
const users = Array.from({ length: sessions }, () => sleep(Math.random() * replyMs).then(() => converse(workload)));

const delay = monitorEventLoopDelay({ resolution: DELAY_RESOLUTION_MS });
const heapsMb: number[] = [];
const startedAt = performance.now();
let cpuMicroseconds = 0;
while (heapsMb.length < HEAP_SAMPLES) {
  const cpuBefore = process.cpuUsage();
  delay.enable();
  await sleep(Math.max(0, startedAt + ((heapsMb.length + 1) * minutes * 60_000) / HEAP_SAMPLES - performance.now()));
  // A forced collection is the soak's pause, and not the product's.
  delay.disable();
  const { user, system } = process.cpuUsage(cpuBefore);
  cpuMicroseconds += user + system;
  gc();
  const { heapUsed, external } = process.memoryUsage();
  heapsMb.push((heapUsed + external) / 2 ** 20);
}

const watchdog = setTimeout(() => {
  console.error(`Failed: some runs had not ended ${WIND_DOWN_MS / 1000} s after they were aborted.`);
  process.exit(1);
}, WIND_DOWN_MS);
timeUp.abort();
await Promise.all(users);
await agent.close();
clearTimeout(watchdog);

// Node keeps idle connections for a few seconds, for whoever asks next.
const leftOver = (): string[] =>
  heldBefore.reduce((rest, name) => (rest.includes(name) ? rest.toSpliced(rest.indexOf(name), 1) : rest), held());
for (let tries = 0; tries < 5 && leftOver().length > 0; tries++) await sleep(SETTLE_MS);
for (const name of leftOver()) fail(`Left at the end: ${name}`);

mock.send("report");
const [report] = (await once(mock, "message")) as [ApiReport];
const { rejections, wrongResults } = report;
if (rejections.length > 0) fail(`Invalid requests: ${rejections.length}. The first: ${rejections[0]}`);
if (wrongResults.length > 0) fail(`Lost results: ${wrongResults.length}. The first: ${wrongResults[0]}`);

const meanOfThird = (third: number): number => {
  const samples = heapsMb.slice((third * HEAP_SAMPLES) / 3, ((third + 1) * HEAP_SAMPLES) / 3);
  return samples.reduce((sum, sample) => sum + sample) / samples.length;
};
if (meanOfThird(2) > meanOfThird(1) * (1 + MAX_HEAP_GROWTH)) {
  fail(`The heap is not flat: ${heapsMb.map(Math.round).join(" ")} MB. Warm-up takes about 15 turns a session.`);
}
for (const name of ["Runs completed", "Runs aborted at random", "Compactions"]) {
  if (![...counts.keys()].some((key) => key.startsWith(name)))
    fail(`The soak was too short to prove anything: ${name}: 0`);
}

const delaysMs = [delay.percentile(50), delay.percentile(99), delay.max].map((ns) =>
  Math.max(0, ns / 1e6 - DELAY_RESOLUTION_MS),
);
const rows = [
  ["Requests", report.requests],
  ["Faults injected", report.faults],
  ...[...counts].sort(([a], [b]) => a.localeCompare(b)),
  ["Heap and buffers, by thirds of the run (MB)", [0, 1, 2].map((third) => meanOfThird(third).toFixed(1)).join(", ")],
  ["Peak resident memory (MB)", Math.round(process.resourceUsage().maxRSS / 1024)],
  ["Event-loop delay: median, 99th percentile, most (ms)", delaysMs.map((ms) => ms.toFixed(1)).join(", ")],
  ["CPU (share of one core)", `${Math.round(cpuMicroseconds / (minutes * 600_000))}%`],
];
console.log(`| ${sessions} sessions, ${minutes} min | |\n|---|---|`);
for (const row of rows) console.log(`| ${row.join(" | ")} |`);
for (const [problem, times] of problems) console.error(`Failed (${times}×): ${problem}`);
if (problems.size > 0) process.exit(1);
console.log("\nNo invalid request, lost result or repeated write. The heap is flat, and nothing is left.");
