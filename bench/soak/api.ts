// The soak's model: the strict mock API in a process of its own, so that its work is not measured.
import {
  callsTool,
  fault,
  type ScriptedReply,
  type Step,
  type StepInput,
  says,
  startMockApi,
  thinks,
  together,
} from "halyard/testing";

export interface ApiReport {
  readonly requests: number;
  readonly faults: number;
  readonly rejections: readonly string[];
  /** Calls whose result, as the model got it, was that of another call or of none. */
  readonly wrongResults: readonly string[];
}

const FAULT_SHARE = 0.1;
const replyMs = Number(process.argv[2]);
const wrongResults: string[] = [];
let requests = 0;
let faults = 0;
let keys = 0;

const oneOf = <Item>(items: readonly Item[]): Item => items[Math.floor(Math.random() * items.length)] as Item;

function call(): ScriptedReply {
  const key = `key-${++keys}.`;
  if (Math.random() < 0.01) return callsTool("Bash", { command: `echo ${key}` });
  return callsTool(oneOf(["read", "read", "write"]), { key });
}

function reply({ request }: StepInput): ScriptedReply {
  const isForSummary = "compaction" in request || JSON.stringify(request.messages.at(-1)).includes("Write a summary");
  if (isForSummary) return says("The user wants the ledger kept. Some of it has been read and written. ".repeat(4));
  const thought = thinks("The ledger comes first. ".repeat(5));
  if (Math.random() < 0.25) return together(thought, says("That part of the ledger is done. ".repeat(10)));
  const calls = Array.from({ length: oneOf([1, 1, 2, 3]) }, call);
  return together(thought, says("Here is what I make of the ledger so far. ".repeat(30)), ...calls);
}

function checkResults({ request: { messages } }: StepInput): void {
  const blocks = messages.slice(-2).flatMap(({ content }) => (typeof content === "string" ? [] : content));
  for (const use of blocks) {
    if (use.type !== "tool_use") continue;
    const result = blocks.find((block) => block.type === "tool_result" && block.tool_use_id === use.id);
    const [key = ""] = /key-\d+\./.exec(JSON.stringify(use.input)) ?? [];
    const isError = result?.type === "tool_result" && result.is_error;
    if (!isError && !JSON.stringify(result ?? "").includes(key)) wrongResults.push(JSON.stringify({ use, result }));
  }
}

function answer(input: StepInput): Step {
  requests++;
  checkResults(input);
  const planned = reply(input);
  const after = together(planned, { blockDelayMs: (Math.random() * 2 * replyMs) / planned.content.length });
  if (Math.random() >= FAULT_SHARE) return after;
  faults++;
  // A rate limit holds every session back, so one is rare, or the soak would measure waiting.
  if (Math.random() < 0.002) return fault.rateLimited({ retryAfterMs: 200 });
  return oneOf([
    fault.overloaded(),
    fault.serverError(),
    fault.connectionReset(),
    fault.overloaded({ after }),
    fault.connectionReset({ after }),
    fault.endsEarly({ after }),
    fault.truncated(after),
  ]);
}

const api = await startMockApi(answer, { keepRequests: false });
process.on("message", () => {
  const report: ApiReport = { requests, faults, rejections: api.rejections, wrongResults };
  process.send?.(report, () => process.disconnect());
});
process.on("disconnect", () => void api.close());
process.send?.(api.anthropic);
