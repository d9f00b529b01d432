import { appendFile, readFile, rm, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { type Agent, AgentError, type AgentEvent, defineTool, type Session } from "halyard";
import { codingTools } from "halyard/coding";

const ABORT_SHARE = 0.15;
const MAX_RUNS_PER_SESSION = 6;
const PAGE = "A line of the ledger, with a date and an amount.\n".repeat(40);

const inputSchema = { type: "object", properties: { key: { type: "string" } }, required: ["key"] } as const;

/** Each session has a file, to which `write` adds a line. So a write that ran twice shows on the disk. */
export const tools = [
  defineTool({
    name: "read",
    description: "Reads the ledger",
    inputSchema,
    isReadOnly: true,
    call: async ({ key }, { cwd, sessionId }) => `${key}\n${PAGE}${await readFile(join(cwd, sessionId), "utf8")}`,
  }),
  defineTool({
    name: "write",
    description: "Adds to the ledger",
    inputSchema,
    call: ({ key }, { cwd, sessionId }) => appendFile(join(cwd, sessionId), `${key}\n`).then(() => key),
  }),
  ...codingTools({ only: ["Bash"] }),
];

export interface Workload {
  readonly agent: Agent;
  readonly cwd: string;
  /** About how long a run takes. */
  readonly runMs: number;
  /** Aborts when the time is up. */
  readonly signal: AbortSignal;
  readonly count: (name: string) => void;
  readonly fail: (problem: string) => void;
}

/** One user, who holds one conversation after another and checks each. */
export async function converse(workload: Workload): Promise<void> {
  const { agent, cwd, signal, count } = workload;
  while (!signal.aborted) {
    const session = agent.session();
    const ledger = join(cwd, session.id);
    await writeFile(ledger, "");
    for (let runs = Math.random() * MAX_RUNS_PER_SESSION; runs > 0 && !signal.aborted; runs--) {
      await runOnce(session, workload);
    }
    const log: AgentEvent[] = [];
    for await (const entry of session.events({ follow: false })) log.push(entry);
    problemsIn(log, (await readFile(ledger, "utf8")).split("\n").slice(0, -1)).forEach(workload.fail);
    await rm(ledger);
    count("Sessions checked");
  }
}

async function runOnce(session: Session, { runMs, signal, count, fail }: Workload): Promise<void> {
  const controller = new AbortController();
  const abort = (): void => controller.abort();
  signal.addEventListener("abort", abort);
  // By time, an abort nearly always meets a stream. By event, it also meets tools, retries and compaction.
  const timer = Math.random() < ABORT_SHARE / 2 ? setTimeout(abort, Math.random() * runMs) : undefined;
  let entriesLeft = Math.random() < ABORT_SHARE / 2 ? Math.ceil(Math.random() * 20) : Infinity;
  try {
    let last: AgentEvent | undefined;
    for await (const event of session.stream("Go on with the ledger.", { signal: controller.signal })) {
      last = event;
      if ("seq" in event && --entriesLeft === 0) abort();
      if (event.type === "message" && event.origin === "model") count("Turns");
      if (event.type === "compacted") count(`Compactions: ${event.level}`);
    }
    if (last?.type !== "run_ended") return fail("Lost result: a stream ended without `run_ended`.");
    const { status, reason } = last;
    if (status === "aborted" && !signal.aborted) count("Runs aborted at random");
    else count(status === "aborted" ? "Runs aborted at the end" : `Runs ${status}: ${reason}`);
    if (status === "aborted" && !controller.signal.aborted) fail("A run was aborted, and nobody asked for that.");
  } catch (error) {
    // Among so many requests, faults can come often enough in a row to use up a run's attempts.
    const isBadLuck = error instanceof AgentError && error.code === "overloaded";
    if (isBadLuck) count("Runs failed: overloaded");
    else fail(`A run failed: ${String(error)}`);
  } finally {
    clearTimeout(timer);
    signal.removeEventListener("abort", abort);
  }
}

function problemsIn(log: readonly AgentEvent[], written: readonly string[]): string[] {
  const blocks = log.flatMap((entry) =>
    entry.type === "message" && entry.origin === "model" ? entry.message.content : [],
  );
  const calls = blocks.filter((block) => block.type === "tool_use");
  const problems: string[] = [];
  for (const { id, name, input } of calls) {
    const results = log.filter((entry) => entry.type === "tool_finished").filter(({ toolUseId }) => toolUseId === id);
    const writes = written.filter((key) => key === input.key).length;
    if (results.length !== 1) problems.push(`Lost result: a call of ${name} has ${results.length} results.`);
    if (writes > 1) problems.push(`Repeated write: one call wrote ${writes} times.`);
    if (name === "write" && writes === 0 && !results[0]?.isError) problems.push("A reported write is not on the disk.");
  }
  const unlogged = written.filter((key) => !calls.some(({ input }) => input.key === key));
  return [...problems, ...unlogged.map(() => "Repeated write: a call ran from a reply that was then asked for again.")];
}
