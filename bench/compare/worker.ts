// One contestant on one workload, in a process of its own. It prints its `Report`.
import { setTimeout as sleep } from "node:timers/promises";
import { usage } from "./usage.js";
import { charsOf, prose, RESULT_CHARS, WORKLOADS, type Work, type Workload, workOf } from "./workloads.js";

export interface Job {
  readonly driver: string;
  readonly threads: boolean;
  readonly workload: string;
  readonly crowd: number;
  readonly baseURL: string;
}

export interface Report {
  readonly work: Work;
  readonly cpuMs: number;
  readonly peakMb: number;
}

/** What each file in bench/peers exports: from the settings, a function that runs one session. */
interface Driver {
  prepare(settings: object): (prompt: string, onText: (text: string) => void) => Promise<void>;
  settle?(): Promise<unknown>;
}

const job: Job = JSON.parse(process.argv[2] ?? "");
const workload = WORKLOADS[job.workload] as Workload;
const lastCall = workOf(workload, job.crowd + 1).calls;
const work: Work = { calls: 0, inputChars: 0, textChars: 0 };
const result = prose(RESULT_CHARS);
let cpuAtStart = 0;
let peakAtLastCall = 0;

function tool(name: string, field: string): object {
  return {
    name,
    description: `Does ${name} for one order. ${prose(200)}`,
    field,
    schema: { type: "object", properties: { [field]: { type: "string" } }, required: [field] },
    isReadOnly: name !== "save",
    async call(input: Record<string, string>): Promise<string> {
      const number = ++work.calls;
      work.inputChars += charsOf(input);
      if (number === workload.fromCall) cpuAtStart = usage().cpuMs;
      // A child's peak can be read only while it lives.
      if (number === lastCall) peakAtLastCall = usage().peakMb;
      if (input.ms) await sleep(Number(input.ms));
      return `${result}Result ${number}.`;
    },
  };
}

const unused = Array.from({ length: 9 }, (_, n) => tool(`report_${n}`, "period"));
const driver: Driver = await import(job.driver);
const runSession = driver.prepare({
  baseURL: job.baseURL,
  threads: job.threads,
  apiKey: "bench-key",
  model: "claude-sonnet-4-6",
  maxTokens: 16_000,
  maxTurns: workload.replies.length + 1,
  system: prose(3000),
  tools: [tool("look_up", "order"), tool("save", "text"), tool("pause", "ms"), ...unused],
});
const session = (): Promise<void> =>
  runSession("Check the orders.", (text) => {
    work.textChars += text.length;
  });

await session();
if (job.crowd > 0) {
  await driver.settle?.();
  cpuAtStart = usage().cpuMs;
  await Promise.all(Array.from({ length: job.crowd }, session));
}
const { cpuMs, peakMb } = usage();
const report: Report = { work, cpuMs: cpuMs - cpuAtStart, peakMb: Math.max(peakMb, peakAtLastCall) };
await driver.settle?.();
process.stdout.write(`\n${JSON.stringify(report)}`, () => process.exit());
