/** A part of a scripted reply. `afterMs` passes before a call, and between the deltas of a text. */
export type Part = { readonly afterMs?: number } & (
  | { readonly deltas: number }
  | { readonly tool: "look_up" | "save" | "pause"; readonly input: Readonly<Record<string, string>> }
);

/** What one process came to. */
export interface Readings {
  /** From the call `fromCall` to the end, with children. */
  readonly cpuMs: number;
  readonly peakMb: number;
  readonly uploadedMb: number;
  readonly sessions: number;
  /** When each request arrived, from the start of the process. */
  readonly requestMs: readonly number[];
}

export interface Workload {
  /** The replies of one session. */
  readonly replies: readonly (readonly Part[])[];
  /** The tool call at which CPU starts to count. What comes before it is warm-up. */
  readonly fromCall: number;
  /** After one session alone, this many run at once, and only their CPU counts. */
  readonly crowd?: number;
  readonly overTls?: boolean;
  /** Whether history is long enough for threads to matter. */
  readonly withThreads?: boolean;
  /** By label. Less is better. */
  readonly measures: Readonly<Record<string, (readings: Readings) => number>>;
}

export const DELTA = "a word, ";
export const RESULT_CHARS = 3000;
export const prose = (chars: number): string => "".padEnd(chars, 'The "order" left the depot on time.\n');

const CLOSING: Part[] = [{ deltas: 8 }];
const lookUp = (turn: number): Part[] => [{ deltas: 8 }, { tool: "look_up", input: { order: `order-${turn}` } }];
const toolTurns = (turns: number): Part[][] => [...Array.from({ length: turns }, (_, turn) => lookUp(turn)), CLOSING];

function loop(label: string, turns: number): Workload {
  const measures = { [`${label}: CPU ms per turn`]: ({ cpuMs }: Readings) => cpuMs / turns };
  return { replies: toolTurns(turns), fromCall: 1, withThreads: true, measures };
}

/** Three calls arrive 200 ms apart, and each would end at 800 ms if it began on arrival. */
const OVERLAP_IDEAL_MS = 800;
const overlapping = [600, 400, 200].map((ms): Part => ({ afterMs: 200, tool: "pause", input: { ms: String(ms) } }));

export const WORKLOADS: Readonly<Record<string, Workload>> = {
  cold: {
    replies: toolTurns(1),
    fromCall: 1,
    measures: { "Start to first request, ms": ({ requestMs }) => requestMs[0] ?? Number.NaN },
  },
  loop: loop("120 turns", 120),
  tls: { ...loop("120 turns over TLS", 120), overTls: true },
  long: {
    replies: toolTurns(600),
    fromCall: 501,
    withThreads: true,
    measures: {
      "600 turns: CPU ms per turn, last 100": ({ cpuMs }) => cpuMs / 100,
      "600 turns: peak MB": ({ peakMb }) => peakMb,
      "600 turns: MB uploaded": ({ uploadedMb }) => uploadedMb,
    },
  },
  many: {
    replies: toolTurns(6).map((parts) => parts.map((part) => ("tool" in part ? { ...part, afterMs: 15 } : part))),
    fromCall: 1,
    crowd: 120,
    withThreads: true,
    measures: { "120 sessions at once: CPU ms per session": ({ cpuMs, sessions }) => cpuMs / (sessions - 1) },
  },
  stream: {
    replies: [lookUp(0), [{ deltas: 30_000 }]],
    fromCall: 1,
    measures: { "30,000 deltas at once: CPU ms": ({ cpuMs }) => cpuMs },
  },
  drip: {
    replies: [lookUp(0), [{ deltas: 1200, afterMs: 1 }]],
    fromCall: 1,
    measures: { "1,200 paced deltas: CPU µs each": ({ cpuMs }) => cpuMs / 1.2 },
  },
  input: {
    replies: [lookUp(0), [{ tool: "save", input: { text: prose(600_000) } }], CLOSING],
    fromCall: 1,
    measures: { "A 600 KB tool input: CPU ms": ({ cpuMs }) => cpuMs },
  },
  overlap: {
    replies: [lookUp(0), overlapping, CLOSING],
    fromCall: 1,
    measures: {
      "Slow calls in one reply: time ÷ ideal": ({ requestMs: [, from = 0, to = 0] }) => (to - from) / OVERLAP_IDEAL_MS,
    },
  },
};

/** What a contestant hands to its host. It must be the same for all. */
export interface Work {
  calls: number;
  inputChars: number;
  textChars: number;
}

export const charsOf = (input: Readonly<Record<string, string>>): number => Object.values(input).join("").length;

export function workOf({ replies }: Workload, sessions: number): Work {
  const work = { calls: 0, inputChars: 0, textChars: 0 };
  for (const part of replies.flat()) {
    if ("deltas" in part) work.textChars += sessions * part.deltas * DELTA.length;
    if ("tool" in part) work.calls += sessions;
    if ("tool" in part) work.inputChars += sessions * charsOf(part.input);
  }
  return work;
}
