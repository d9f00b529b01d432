import type { LogEntry, SessionKey } from "@halyard/core";
import { AgentError, abandonRun, entriesOf, LOG_VERSION, sessionExists, View } from "@halyard/core";
import { type Handle, notForChildren, sessionNotFound } from "./handle.js";
import { note } from "./requests.js";

export interface ForkOptions {
  /** The `seq` of the last entry to share. Default: the latest. */
  readonly at?: number | undefined;
  /** For the new session. Default: a new one. */
  readonly id?: string | undefined;
}

/** Copies the log up to `at`, and the blobs, so that the fork owes nothing to its original. */
export async function fork(handle: Handle, target: SessionKey, at: number | undefined): Promise<void> {
  const { hub, store, session } = handle;
  const entries: LogEntry[] = [];
  const view = new View();
  for await (const entry of entriesOf(handle)) {
    view.fold(entry);
    entries.push(entry);
    if (entry.seq === at) break;
  }
  if (view.seq === 0) throw sessionNotFound(session);
  if (view.seq !== (at ?? view.seq)) {
    throw new AgentError("invalid_option", `\`at\` must be the seq of an entry, from 1 to ${view.seq}, not ${at}.`);
  }
  if (view.setup?.parentId !== undefined) throw notForChildren(session, view.setup.parentId);

  // The original may yet run its open calls, so the fork never does. Its inbox starts afresh.
  const closing = [
    ...abandonRun(view, "forked", "this conversation was forked here. The original may have made the call since."),
    { ...note("forked", { from: session.id, at: view.seq }), inboxSeq: 0 },
  ];
  const now = (await hub.config.deps()).clock.now();
  for (const draft of closing) entries.push({ ...draft, v: LOG_VERSION, seq: entries.length + 1, at: now });

  const lease = await store.acquire(target);
  try {
    if (!lease || (await sessionExists({ store, session: target }))) {
      throw new AgentError("invalid_option", `There is already a session "${target.id}". Give the fork another id.`);
    }
    await store.copyBlobs(session, target);
    await lease.append(entries);
  } finally {
    await lease?.release();
  }
}
