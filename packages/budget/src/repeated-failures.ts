import type { Extension, Projection, ToolUseBlock, View } from "@halyard/core";
import { isToolUse, on, prepare, reminder } from "@halyard/core";

/** A repeat that comes after tools have taken this long may be a wait for something, and counts for a tenth. */
const POLL_INTERVAL_MS = 1000;
const POLLS_PER_REPEAT = 10;
const MAX_REMEMBERED_CALLS = 64;

interface Streak {
  readonly toolName: string;
  readonly failures: number;
  /** In polls, of which a quick repeat is worth `POLLS_PER_REPEAT`. */
  readonly weight: number;
  readonly weightBefore: number;
  readonly atToolMs: number;
}

interface Repeats {
  /** By call and result, since the last progress. */
  readonly streaks: Map<string, Streak>;
  /** Reads that succeeded between failures. Reading the same again is no progress. */
  readonly reads: Set<string>;
  toolMs: number;
  /** The streaks that the latest turn added to, until the model has been told of them. */
  latest: Streak[];
}

const repeats: Projection<Repeats> = {
  initial: () => ({ streaks: new Map(), reads: new Set(), toolMs: 0, latest: [] }),
  fold(state, entry, view) {
    if (entry.type === "message" && entry.origin === "user") return repeats.initial();
    if (entry.type === "continued" && entry.reason === "next_turn") foldTurn(state, view);
    else if (entry.type === "request_started" && state.latest.length > 0) state.latest = [];
    return state;
  },
};

function foldTurn(state: Repeats, view: View): void {
  const { streaks, reads } = state;
  const failed = new Map<string, string>();
  for (const call of view.lastReply?.message.content.filter(isToolUse) ?? []) {
    const { started, finished } = view.call(call.id) ?? {};
    if (!finished) continue;
    state.toolMs += finished.durationMs;
    if (finished.isError) failed.set(signatureOf(call, finished.content), call.name);
    if (finished.isError || streaks.size === 0) continue;
    const read = started?.isRepeatable ? signatureOf(call, finished.content) : undefined;
    if (read === undefined || !reads.has(read)) streaks.clear();
    if (reads.size >= MAX_REMEMBERED_CALLS) reads.clear();
    if (read !== undefined) reads.add(read);
  }
  if (streaks.size >= MAX_REMEMBERED_CALLS) streaks.clear();
  for (const [signature, toolName] of failed) {
    const { failures = 0, weight: weightBefore = 0, atToolMs = state.toolMs } = streaks.get(signature) ?? {};
    const weight = weightBefore + (state.toolMs - atToolMs >= POLL_INTERVAL_MS ? 1 : POLLS_PER_REPEAT);
    const streak = { toolName, failures: failures + 1, weight, weightBefore, atToolMs: state.toolMs };
    streaks.set(signature, streak);
    state.latest.push(streak);
  }
}

function signatureOf({ name, input }: ToolUseBlock, result: unknown): string {
  return JSON.stringify([name, input, result]);
}

/** Ends a run in which one call fails the same way `maxRepeats` times with no progress, after a reminder halfway. */
export function stopRepeatedFailures({ maxRepeats = 6 }: { readonly maxRepeats?: number | undefined } = {}): Extension {
  const endAt = maxRepeats * POLLS_PER_REPEAT;
  const remindAt = Math.ceil(maxRepeats / 2) * POLLS_PER_REPEAT;
  const described = ({ toolName, failures }: Streak): string =>
    `The same ${toolName} call has failed the same way ${failures} times, with no progress in between.`;
  return {
    name: "stop-repeated-failures",
    projections: [repeats],
    handlers: [
      on(prepare, (_, { view }) => {
        const { latest } = view.state(repeats);
        const stuck = latest.find(({ weight }) => weight >= endAt);
        if (stuck) return { end: { status: "limit_reached", reason: "repeated_failure", message: described(stuck) } };
        const slipping = latest.find(({ weight, weightBefore }) => weightBefore < remindAt && weight >= remindAt);
        if (!slipping) return undefined;
        const advice = "Try another way, or stop and say what blocks you. If you keep repeating it, the run will end.";
        return { append: [reminder(`${described(slipping)} ${advice}`)] };
      }),
    ],
  };
}
