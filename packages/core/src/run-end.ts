import { type EntryDraft, harnessInput, type RunEnded } from "./entries.js";
import { AgentError, messageOf } from "./errors.js";
import { warning } from "./events.js";
import type { Failure } from "./failure.js";
import { reminderBlock } from "./messages.js";
import { closeOpenCalls } from "./open-calls.js";
import type { Ending, RunSummary } from "./outcome.js";
import { afterRun } from "./points.js";
import { type RunState, startRun } from "./run-state.js";
import type { RunScope } from "./scope.js";
import type { View } from "./view.js";

/** How a failure ends the run once recovery has declined it. */
export function endingForFailure({ kind, message }: Failure, cause: unknown): Ending {
  switch (kind) {
    case "aborted":
      return { status: "aborted", reason: "aborted" };
    case "output_truncated":
      return { status: "limit_reached", reason: "max_output_tokens", message };
    case "context_window_exceeded":
      return { status: "limit_reached", reason: "context_window", message };
    case "budget_exhausted":
      return { status: "limit_reached", reason: "max_budget_usd", message };
    default:
      return { status: "failed", reason: kind, message, cause };
  }
}

export function endingForError(error: unknown): Ending {
  if (error instanceof AgentError) {
    return { status: "failed", reason: error.code, message: error.message, cause: error.cause };
  }
  return { status: "failed", reason: "extension_failed", message: messageOf(error), cause: error };
}

export function runEnded({ started, turns, charge }: RunState, { status, reason, message }: Ending): RunEnded {
  return { type: "run_ended", runId: started.runId, status, reason, message, turns, ...charge };
}

/** Leaves the log valid for the next run, whatever ended this one. */
export async function endRun(ending: Ending, run: RunScope, keepsResources: boolean): Promise<void> {
  const { view } = run;
  const isPaused = ending.status === "paused";
  const closing: EntryDraft[] = isPaused ? [] : closeOpenCalls(view, `the run ended (${ending.reason}).`);
  for (const handle of run.handlers(afterRun)) {
    try {
      closing.push(...((await handle(ending, run)) ?? []));
    } catch (error) {
      run.emit(warning("after_run_failed", `An afterRun handler threw: ${messageOf(error)}`));
    }
  }
  // A paused run may go on in another process, so it holds nothing in this one.
  for (const note of isPaused || !keepsResources ? await run.resources.dispose() : []) {
    closing.push(harnessInput(run.deps.newId(), [reminderBlock(note)]));
  }
  const written = [run.append(...closing), run.append(...(view.run ? [runEnded(view.run, ending)] : []))];
  run.hasEnded = true;
  await Promise.all(written);
}

export function summarize(view: View, sessionId: string, ending: Ending | RunEnded): RunSummary {
  const { text, turns, charge, costs } = view.run ?? startRun({ type: "run_started", runId: "" });
  const { status, reason, message } = ending;
  const output = "output" in ending ? ending.output : undefined;
  const approvals = status === "paused" ? view.approvals : [];
  const costBreakdown = Object.fromEntries(costs);
  return { status, reason, message, text, output, approvals, ...charge, costBreakdown, turns, sessionId };
}
