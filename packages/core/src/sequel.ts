import type { EntryDraft, LogEntry } from "./entries.js";
import { RunScope } from "./scope.js";
import { SessionLog, sessionExists } from "./session-log.js";
import type { Lease } from "./store.js";
import { View } from "./view.js";

/**
 * A scope for work that follows a run and holds nothing up, such as saving memories. It counts as the
 * run's child, so the run's spending cap covers it. It has no lease and an empty view: what it appends is
 * posted to the session's inbox, and gets its final `seq` when the next run logs it.
 */
export async function withSequel(
  run: RunScope,
  signal: AbortSignal,
  work: (sequel: RunScope) => Promise<void>,
): Promise<void> {
  const { store, session, deps, settings } = run;
  const post = async ({ v: _v, seq: _seq, at: _at, ...entry }: LogEntry): Promise<void> => {
    // Posting to a deleted session would bring it back.
    if (await sessionExists(run)) await store.post(session, { id: deps.newId(), entry: entry as EntryDraft });
  };
  const lease: Lease = {
    async append(entries) {
      for (const entry of entries) await post(entry);
    },
    release: async () => {},
  };
  const view = new View(deps.extensions.flatMap((extension) => extension.projections ?? []));
  const log = new SessionLog({ store, session }, view, lease, deps.clock);
  const sequel = new RunScope({ log, settings, signal, parent: run }, deps);
  try {
    await work(sequel);
  } finally {
    sequel.close();
  }
}
