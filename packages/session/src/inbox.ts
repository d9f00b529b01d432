import type { SessionLog } from "@halyard/core";

/** Logs what others have posted since the last time. Only the session's writer can. */
export async function drainInbox(log: SessionLog): Promise<void> {
  const drained = log.view.inboxSeq;
  const items = await log.store.inbox(log.session, drained);
  await log.append(...items.map(({ entry }, index) => ({ ...entry, inboxSeq: drained + index + 1 })));
}
