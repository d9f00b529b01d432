import type { SessionKey, SessionLog, Store } from "@halyard/core";
import type { Handle } from "./handle.js";
import { firstQueued } from "./requests.js";

// A session's status does not show that a prompt or a steer waits, so these records do. They are all
// kept under the default tenant, where `recover` can find them without knowing the tenants.

const COLLECTION = "waiting-sessions";

type Mark = SessionKey & { readonly requestId: string };

const keyOf = ({ keyText }: Handle, requestId: string): string => JSON.stringify([keyText, requestId]);

export async function mark(handle: Handle, requestId: string): Promise<void> {
  if (!handle.hub.isShared || handle.child) return;
  const value = { ...handle.session, requestId };
  await handle.store.putRecord("", COLLECTION, { key: keyOf(handle, requestId), value, version: 1 });
}

/** A mark that stays behind only costs the next `recover` a look. */
export async function unmark(handle: Handle, requestId: string): Promise<void> {
  if (handle.hub.isShared) await handle.store.deleteRecord("", COLLECTION, keyOf(handle, requestId)).catch(() => {});
}

/** Notes what the writer of `log` takes up. The function that it returns removes the marks of that. */
export function unmarkAsRun(handle: Handle, log: SessionLog): () => Promise<unknown> {
  const taken: string[] = [];
  let queuedId: string | undefined;
  log.subscribe((event) => {
    if (event.type === "run_started" && event.requestId === firstQueued(log.view)?.requestId)
      queuedId = event.requestId;
    if (event.type === "run_ended" && queuedId !== undefined) taken.push(queuedId);
    if (event.type === "message" && event.origin === "user" && event.inputId !== undefined) taken.push(event.inputId);
  });
  return () => Promise.all(taken.map((id) => unmark(handle, id)));
}

export async function waitingMarks(store: Store, tenant: string | undefined): Promise<Mark[]> {
  const marks = (await store.listRecords("", COLLECTION)).map(({ value }) => value as unknown as Mark);
  return marks.filter((waiting) => tenant === undefined || waiting.tenant === tenant);
}
