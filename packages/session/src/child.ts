import type { AgentEvent, ApprovalAnswer, EntryDraft, Prompt, RunSummary } from "@halyard/core";
import { AgentError, openLog, sessionExists } from "@halyard/core";
import type { Schema } from "@halyard/tools";
import { respondTo } from "./approvals.js";
import type { ChildParams, Handle } from "./handle.js";
import type { SessionHub } from "./hub.js";
import { type RunOptions, type SessionOptions, setupIn } from "./options.js";
import { perform } from "./perform.js";
import { RunStream } from "./run-stream.js";

/**
 * One run of a subagent. With `parent`, its tenant, directory, context, rules and environment default to the
 * parent's; a worker in another process gives them itself. `options` are logged with the run.
 */
export interface ChildRun extends ChildParams, SessionOptions, RunOptions<Schema | undefined> {
  readonly id: string;
  /** Without one, the unfinished run goes on. With a `requestId` seen before, that run does, or gives its result. */
  readonly prompt?: Prompt | undefined;
  /** What a new log starts with, such as the parent's entries. It must leave no call open. */
  readonly seed?: readonly EntryDraft[] | undefined;
  /** Answers to its approvals, by id. Those that it has had before are ignored. */
  readonly answers?: Readonly<Record<string, ApprovalAnswer>> | undefined;
  /** The child goes no faster than this returns. A throw aborts it. */
  readonly onEvent?: ((event: AgentEvent) => unknown) | undefined;
}

/** Drives a child to its end or pause. A failed run throws `AgentError`. Its resources last for this run. */
export async function runChild(hub: SessionHub, run: ChildRun): Promise<RunSummary> {
  const { id, parent, prompt, seed = [], answers = {}, onEvent } = run;
  const options: SessionOptions = {
    id,
    tenant: run.tenant ?? parent?.session.tenant,
    cwd: run.cwd ?? parent?.view.cwd,
    context: run.context ?? parent?.view.setup?.context,
    permissions: run.permissions ?? parent?.view.setup?.permissions,
    env: run.env ?? parent?.env,
  };
  const handle = hub.handle(options, { isOneShot: true, child: run });
  if (seed.length > 0) await plant(handle, run.parentId, seed);
  for (const [approvalId, answer] of Object.entries(answers))
    await respondTo(handle, approvalId, answer).catch(unlessUnknown);

  const { signal, outputSchema, requestId, by } = run;
  const call = { signal, outputSchema, requestId, by, ...(prompt !== undefined && { prompt }) };
  const stream = new RunStream<RunSummary>((own) => perform(handle, own, call, (summary) => summary));
  if (!onEvent) return stream.result();
  try {
    for (;;) {
      const step = await stream.next();
      if (step.done) return await stream.result();
      const handling = onEvent(step.value);
      if (handling instanceof Promise) await handling;
    }
  } catch (error) {
    await stream.return();
    throw error;
  }
}

async function plant(handle: Handle, parentId: string, seed: readonly EntryDraft[]): Promise<void> {
  const { hub, store, session, options } = handle;
  if (await sessionExists(handle)) return;
  const log = await openLog({ store, session }, await hub.config.deps());
  const setup = { cwd: hub.config.cwd, ...setupIn(options), parentId };
  // Another log's setup and inbox positions mean nothing in this one.
  const kept = seed
    .filter(({ type }) => type !== "session_configured")
    .map((draft) => ({ ...draft, inboxSeq: undefined }));
  try {
    if (log.view.seq === 0) await log.append({ type: "session_configured", setup }, ...kept);
  } finally {
    await log.close();
  }
}

/** A parent passes on all that it has been told, some of which is for other children. */
function unlessUnknown(error: unknown): void {
  const isUnknown = error instanceof AgentError && ["approval_not_found", "session_not_found"].includes(error.code);
  if (!isUnknown) throw error;
}
