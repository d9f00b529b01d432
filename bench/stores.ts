// npm run bench -- stores [scale]
// Through .ci/with-postgres it measures PostgreSQL too. A scale of 10 has ten times the turns and sessions.
import { readdirSync } from "node:fs";
import { readFile } from "node:fs/promises";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { setFlagsFromString } from "node:v8";
import { runInNewContext } from "node:vm";
import { type CallModel, createAgent, defineTool, type LogEntry, memoryStore, type Store } from "halyard";
import { fileStore } from "halyard/file-store";
import { postgresStore } from "halyard/postgres";
import pg from "pg";
import { costOf } from "./support/measure.js";
import { scratchFolder } from "./support/scratch.js";
import { cpuAndWall, header, row } from "./support/table.js";

const scale = Number(process.argv[2] ?? 1);
const TURNS = 10_000 * scale;
const PAUSED_SESSIONS = 10_000 * scale;
const LOG_SIZES = [100, 1_000, 10_000, 100_000];
const session = { tenant: "", id: "bench" };

setFlagsFromString("--expose-gc");
const collectGarbage: () => void = runInNewContext("gc");

/** For work that leaves much garbage, which the next round should not pay for. */
const ON_CLEAN_HEAP = { prepare: collectGarbage };

function section(title: string, ...columns: readonly string[]): void {
  console.log(`\n${title}`);
  header(...columns);
}

async function appendInBatches(store: Store, id: string, entries: readonly LogEntry[]): Promise<void> {
  const lease = await store.acquire({ tenant: "", id });
  for (let start = 0; start < entries.length; start += 5_000) await lease?.append(entries.slice(start, start + 5_000));
  await lease?.release();
}

async function measureGrowth(name: string, store: Store): Promise<void> {
  const entry = (seq: number): LogEntry => ({ type: "noted", name: "n", data: "x".repeat(400), v: 1, seq, at: seq });
  for (const [index, size] of [2_000, ...LOG_SIZES].entries()) {
    const key = { tenant: "", id: `log of ${size}` };
    await appendInBatches(
      store,
      key.id,
      Array.from({ length: size }, (_, place) => entry(place + 1)),
    );
    const isWarmUp = index === 0;
    const plan = { rounds: 9, calls: isWarmUp ? 200 : 10 };
    const read = await costOf(() => store.read(key, { after: size - 5 }), plan);
    const leasing = await costOf(async () => (await store.acquire(key))?.release(), plan);
    const lease = await store.acquire(key);
    let seq = size;
    const append = await costOf(async () => lease?.append([entry(++seq)]), plan);
    await lease?.release();
    await store.delete(key);
    if (!isWarmUp) row(name, size, cpuAndWall(append), cpuAndWall(read), cpuAndWall(leasing));
  }
}

function agentOn(store: Store, { turns = 1, asks = false } = {}): ReturnType<typeof createAgent> {
  const lookUp = defineTool({
    name: "look_up",
    description: "Looks up an order",
    inputSchema: { type: "object" },
    checkPermissions: () => ({ behavior: asks ? "ask" : "allow" }),
    call: () => "The order has shipped, and is due on Monday. ".repeat(10),
  });
  let turn = 0;
  const callModel: CallModel = () => {
    turn++;
    const call = { type: "tool_use", id: `call_${turn}`, name: "look_up", input: { order: turn } } as const;
    return { content: [asks || turn < turns ? call : { type: "text", text: "Done." }] };
  };
  const models = { roomy: { contextWindow: 1e9, maxOutputTokens: 8_000 } };
  return createAgent({ store, model: "roomy", models, maxTurns: turns + 1, tools: [lookUp], deps: { callModel } });
}

/** Reopening is `resume()` by a new agent: it takes the lease, reads and folds the log, and lets go. */
async function measureReopening(stores: ReadonlyMap<string, Store>, dir: string): Promise<void> {
  const source = memoryStore();
  await agentOn(source, { turns: TURNS }).session(session).run("Check every order");
  for (const store of stores.values()) await appendInBatches(store, session.id, await source.read(session));
  await source.delete(session);
  const file = readdirSync(dir, { recursive: true, encoding: "utf8" }).find((path) => /bench_.*log\.jsonl$/.test(path));
  const baseline = await costOf(async () => {
    const text = await readFile(join(dir, file ?? ""), "utf8");
    return text
      .trimEnd()
      .split("\n")
      .map((line) => JSON.parse(line));
  }, ON_CLEAN_HEAP);
  row("reading and parsing the file", cpuAndWall(baseline), "1");
  for (const [name, store] of stores) {
    const cost = await costOf(() => agentOn(store).session(session).resume(), ON_CLEAN_HEAP);
    row(name, cpuAndWall(cost), (cost.cpuMs / baseline.cpuMs).toFixed(2));
  }
}

async function retainedBytes(): Promise<number> {
  // Finalizers run between collections.
  for (let round = 0; round < 3; round++) {
    await sleep(50);
    collectGarbage();
  }
  const { heapUsed, external } = process.memoryUsage();
  return heapUsed + external;
}

async function measurePauses(name: string, store: Store): Promise<void> {
  const agent = agentOn(store, { asks: true });
  async function pause(count: number): Promise<void> {
    const worker = async (): Promise<void> => {
      while (count-- > 0) {
        const { status } = await agent.run("Check order 7");
        if (status !== "paused") throw new Error(`The run should have paused, and is ${status}.`);
      }
    };
    await Promise.all(Array.from({ length: 8 }, worker));
  }
  await pause(200);
  const before = await retainedBytes();
  const cost = await costOf(() => pause(PAUSED_SESSIONS), { ...ON_CLEAN_HEAP, rounds: 1 });
  const addedMb = ((await retainedBytes()) - before) / 1e6;
  const each = { cpuMs: cost.cpuMs / PAUSED_SESSIONS, wallMs: cost.wallMs / PAUSED_SESSIONS };
  const page = await costOf(() => agent.sessions.list({ status: "paused" }), ON_CLEAN_HEAP);
  row(
    name,
    addedMb.toFixed(2),
    cpuAndWall(each),
    cpuAndWall(page),
    cpuAndWall(await costOf(() => store.abandoned(), { ...ON_CLEAN_HEAP, rounds: 1 })),
  );
  await agent.close();
}

using scratch = scratchFolder();
const dir = scratch.path;
const url = process.env.HALYARD_TEST_POSTGRES_URL;
const pool = url ? new pg.Pool({ connectionString: url }) : undefined;
const schema = `bench_${process.pid}`;
const stores = new Map([["file", fileStore(dir)]]);
if (pool) stores.set("PostgreSQL", postgresStore(pool, { schema }));
try {
  console.log("Times are milliseconds of CPU, with wall time in brackets.");
  section("As the log grows", "Store", "Entries", "Append", "Read the last five", "Take and release the lease");
  for (const [name, store] of stores) await measureGrowth(name, store);
  section(`Reopening ${TURNS} turns`, "Store", "Time", "CPU ratio");
  await measureReopening(stores, dir);
  section(`${PAUSED_SESSIONS} paused sessions`, "Store", "MB retained", "Run to a pause", "List 100", "Find abandoned");
  for (const [name, store] of stores) await measurePauses(name, store);
} finally {
  await pool?.query(`DROP SCHEMA IF EXISTS ${schema} CASCADE`);
  await pool?.end();
}
