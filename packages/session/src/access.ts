import { type EntryDraft, Redactor, readView, type View } from "@halyard/core";
import type { Handle } from "./handle.js";
import { requestTracking } from "./requests.js";

// What anyone can do without the lease.

/** Reads from the session as it stands. The view is only lent to `read`. */
export async function withView<Result>(handle: Handle, read: (view: View) => Result): Promise<Result> {
  const { hub, store, session } = handle;
  const { extensions } = await hub.config.deps();
  const log = hub.writers.get(handle.keyText)?.log;
  if (log && !log.hasFailed) {
    const result = read(log.view);
    // The writer's view runs ahead of the store, and nobody may be told what could yet be lost.
    await log.append();
    return result;
  }
  const view = await readView({ store, session, view: await hub.views.take(handle) }, [...extensions, requestTracking]);
  const result = read(view);
  hub.views.keep(handle, view);
  return result;
}

/** Durable when it resolves, and logged too if the writer is in this process. `false` if `id` was posted before. */
export async function post(handle: Handle, entry: EntryDraft, id = handle.hub.config.newId()): Promise<boolean> {
  const { hub, store, session } = handle;
  const redactor = Redactor.of((await hub.config.deps()).extensions);
  const isNew = await store.post(session, { id, entry: redactor?.entry(entry) ?? entry });
  // A writer that cannot log it fails its own run, and the item stays for the next.
  await hub.writers
    .get(handle.keyText)
    ?.drain()
    .catch(() => {});
  return isNew;
}
