import type { AssistantMessage, LogEntry, RunEnded, RunStarted } from "./entries.js";
import { isToolUse, textOf } from "./messages.js";
import type { RequestSettings } from "./model.js";
import { addCharges, type Charge, NO_CHARGE } from "./usage.js";

/** The latest run, as the log tells it. A pause or a crash does not reset it. */
export interface RunState {
  readonly started: RunStarted;
  readonly hasPrompt: boolean;
  readonly turns: number;
  readonly charge: Charge;
  /** By purpose, of which each subagent is one. It grows in place, to keep a charge cheap. */
  readonly costs: Map<string, number>;
  /** The latest reply's text, joined to that of the replies that it continues. */
  readonly text: string;
  readonly lastReply: AssistantMessage | undefined;
  /** Whether a reply is in and the loop has yet to say what follows it. */
  readonly isUndecided: boolean;
  /** Transitions by reason: in the whole run, and since the last turn that made progress. */
  readonly transitions: Readonly<Record<string, number>>;
  readonly transitionsInARow: Readonly<Record<string, number>>;
  readonly settings: Partial<RequestSettings>;
  readonly ended: RunEnded | undefined;
}

export function startRun(started: RunStarted): RunState {
  return {
    started,
    hasPrompt: false,
    turns: 0,
    charge: NO_CHARGE,
    costs: new Map(),
    text: "",
    lastReply: undefined,
    isUndecided: false,
    transitions: {},
    transitionsInARow: {},
    settings: {},
    ended: undefined,
  };
}

export function foldRun(run: RunState, entry: LogEntry): RunState {
  switch (entry.type) {
    case "message":
      if (entry.origin === "model") return withReply(charged(run, "turn", entry), entry);
      // A steer that came too late for one run is the prompt of the next, which bears its id.
      if (entry.inputId !== undefined && entry.inputId !== run.started.requestId) return run;
      return entry.origin === "user" ? { ...run, hasPrompt: true } : run;
    case "attempt_discarded":
      return charged(run, "turn", entry);
    case "usage_recorded":
      return charged(run, entry.purpose, entry);
    case "continued":
      return {
        ...run,
        isUndecided: false,
        transitions: counted(run.transitions, entry.reason),
        transitionsInARow: entry.reason === "next_turn" ? {} : counted(run.transitionsInARow, entry.reason),
      };
    case "settings_changed": {
      const merged = Object.entries({ ...run.settings, ...entry.settings });
      return { ...run, settings: Object.fromEntries(merged.filter(([, value]) => value !== null)) };
    }
    case "run_resumed":
      return { ...run, ended: undefined };
    case "run_ended":
      return { ...run, ended: entry };
    default:
      return run;
  }
}

/** Whether the model was through when it stopped, as against cut off or paused. */
export function isFinalReply({ stopReason }: AssistantMessage): boolean {
  return stopReason === "end_turn" || stopReason === "stop_sequence";
}

function withReply(run: RunState, reply: AssistantMessage): RunState {
  const earlier = run.lastReply;
  const continuesEarlier = earlier && !isFinalReply(earlier) && !earlier.message.content.some(isToolUse);
  const text = (continuesEarlier ? run.text : "") + textOf(reply.message.content);
  return { ...run, turns: run.turns + 1, text, lastReply: reply, isUndecided: true };
}

function charged(run: RunState, purpose: string, charge: Charge): RunState {
  run.costs.set(purpose, (run.costs.get(purpose) ?? 0) + charge.costUsd);
  return { ...run, charge: addCharges(run.charge, charge) };
}

function counted(counts: Readonly<Record<string, number>>, reason: string): Record<string, number> {
  return { ...counts, [reason]: (counts[reason] ?? 0) + 1 };
}
