import { type EntryDraft, type RunStarted, type SessionSetup, userMessage } from "./entries.js";
import { AgentError } from "./errors.js";
import { collectAnswers } from "./extension.js";
import { screenInput } from "./input.js";
import type { Prompt } from "./messages.js";
import { closeOpenCalls } from "./open-calls.js";
import { beforeRun } from "./points.js";
import { deliverQueuedInput } from "./prepare.js";
import { promptUpdates, renderPrompt } from "./prompt.js";
import { runEnded } from "./run-end.js";
import type { RunScope } from "./scope.js";
import type { View } from "./view.js";

export interface StartParams extends Pick<RunStarted, "requestId" | "by" | "options"> {
  /** Without one, the log's unfinished run goes on. */
  readonly prompt?: Prompt | undefined;
  /** Logged if it differs from what the log holds. */
  readonly setup?: SessionSetup | undefined;
}

/** Whether the log ends in a run that was paused, or whose process died. */
export function hasUnfinishedRun({ run }: View): boolean {
  return run !== undefined && (run.ended === undefined || run.ended.status === "paused");
}

/** The entries that open a run. They need no waiting, so every later failure has a run to end. */
export function openingEntries(params: StartParams, { view, deps, session }: RunScope): EntryDraft[] {
  const { prompt, setup = view.setup ?? { cwd: "" }, requestId, by, options } = params;
  const unfinished = hasUnfinishedRun(view) ? view.run : undefined;
  const isSetUp = view.setup !== undefined && JSON.stringify(setup) === JSON.stringify(view.setup);
  const entries: EntryDraft[] = isSetUp ? [] : [{ type: "session_configured", setup }];
  if (prompt === undefined) {
    if (unfinished) return [...entries, { type: "run_resumed", runId: unfinished.started.runId }];
    throw new AgentError("invalid_prompt", `Session ${session.id} has no unfinished run, so it needs a prompt.`);
  }
  const superseded = abandonRun(view, "superseded", "the user sent a new message instead.");
  return [...entries, ...superseded, { type: "run_started", runId: deps.newId(), requestId, by, options }];
}

/** The entries that end an unfinished run where it stands: approvals denied, and a result for every call. */
export function abandonRun(view: View, reason: string, whyNotRun: string): EntryDraft[] {
  if (!view.run || !hasUnfinishedRun(view)) return [];
  const answer = { behavior: "deny", message: `Not run: ${whyNotRun}` } as const;
  return [
    ...view.approvals.map(({ id }) => ({ type: "approval_resolved", approvalId: id, answer }) as const),
    ...closeOpenCalls(view, whyNotRun),
    runEnded(view.run, { status: "aborted", reason }),
  ];
}

/** Brings the session up to date, and logs the prompt. */
export async function beginRun({ prompt }: StartParams, run: RunScope): Promise<void> {
  const { view } = run;
  await run.load();
  const moment = { isNewSession: view.prompt === undefined, isResumed: prompt === undefined };
  const fromHandlers = await collectAnswers(run.handlers(beforeRun), moment, run);
  for (const drafts of fromHandlers) run.stage(...drafts);
  run.stage(...(await (view.prompt ? promptUpdates(run, "run") : renderPrompt(run))));
  // A late steer that is this run's prompt has been screened, and is in the log already.
  if (view.queuedInput.has(view.run?.started.requestId ?? "")) return deliverQueuedInput(run);
  if (prompt === undefined) return run.append();

  const { content, append } = await screenInput(prompt, run);
  await deliverQueuedInput(run);
  await run.append(...append, userMessage(content, "user"));
}
