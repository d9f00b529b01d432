import { AgentError, type RunSummary, type SessionKey, sessionKeyText } from "@halyard/core";
import { withView } from "./access.js";
import type { Handle } from "./handle.js";
import type { SessionHub } from "./hub.js";
import type { SessionOptions } from "./options.js";
import { firstQueued } from "./requests.js";
import { tend } from "./tend.js";
import { unmark, waitingMarks } from "./waiting-marks.js";

export interface RecoverOptions {
  /** Default: every tenant. */
  readonly tenant?: string | undefined;
  /** Gives each session its environment, which is never logged. */
  readonly env?: ((session: SessionKey) => SessionOptions["env"]) | undefined;
  /** How many sessions to run at once. Default: 8. */
  readonly concurrency?: number | undefined;
}

export type Recovered = { readonly sessionId: string; readonly tenant: string } & (
  | { readonly result: RunSummary; readonly error?: undefined }
  | { readonly result?: undefined; readonly error: unknown }
);

/** Runs what dead processes left behind. A child is resumed by its parent. */
export async function recover(hub: SessionHub, { tenant, env, concurrency = 8 }: RecoverOptions): Promise<Recovered[]> {
  const [abandoned, marks] = await Promise.all([hub.store.abandoned({ tenant }), waitingMarks(hub.store, tenant)]);
  const roots = abandoned.filter(({ parentId }) => parentId === undefined);
  const keys = [...roots, ...marks].map(({ tenant, id }) => ({ tenant, id }));
  const remaining = new Map(keys.map((key) => [sessionKeyText(key), key])).values();

  const recovered: Recovered[] = [];
  async function work(): Promise<void> {
    for (const key of remaining) {
      const about = { sessionId: key.id, tenant: key.tenant };
      try {
        const handle = hub.handle({ ...key, env: env?.(key) });
        for await (const outcome of outcomesOf(handle)) recovered.push({ ...about, ...outcome });
        const own = marks.filter((mark) => mark.tenant === key.tenant && mark.id === key.id);
        if (own.length > 0 && !(await hasQueue(handle))) for (const mark of own) await unmark(handle, mark.requestId);
      } catch (error) {
        recovered.push({ ...about, error });
      }
    }
  }
  await Promise.all(Array.from({ length: concurrency }, work));
  return recovered;
}

async function* outcomesOf(handle: Handle): AsyncGenerator<{ result: RunSummary } | { error: unknown }> {
  for (;;) {
    try {
      const result = await tend(handle, { handsOn: false });
      if (!result) return;
      yield { result };
    } catch (error) {
      // A run that failed and logged as much does not hold up the prompts behind it.
      const hasEnded =
        error instanceof AgentError && (await withView(handle, ({ run }) => run?.ended?.reason === error.code));
      if (!hasEnded || !error.result) throw error;
      yield { error };
    }
  }
}

async function hasQueue(handle: Handle): Promise<boolean> {
  const { queued, inboxSeq } = await withView(handle, (view) => ({
    queued: firstQueued(view),
    inboxSeq: view.inboxSeq,
  }));
  return queued !== undefined || (await handle.store.inbox(handle.session, inboxSeq)).length > 0;
}
