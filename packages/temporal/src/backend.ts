import type { AgentBackend, ChildRequest } from "@halyard/agents";
import { AgentError, entriesOf, type LogEntry, onAbort, type RunSummary, type Store, systemClock } from "@halyard/core";
import { dispatch, type FleetOptions, patienceOf } from "./dispatch.js";
import { ticketFor } from "./handoff.js";

const ABORT_GRACE_MS = 10_000;

/** Runs each subagent on a Temporal worker, over the parent's own store. */
export function temporalBackend(options: Omit<FleetOptions, "store">): AgentBackend {
  patienceOf(options);
  return {
    async run(request, { parent: { store }, signal, onEvent }) {
      const { id, parentId, tenant, requestId, answers = {} } = request;
      const ticket = ticketFor({ tenant, id: parentId }, [id, requestId, Object.keys(answers).sort()]);
      const stopFollowing = await follow(store, request, onEvent);
      try {
        const dispatched = await dispatch({ ...options, store }, ticket, { kind: "subagent", request }, signal);
        const { summary, error } = await withGrace(dispatched.outcome(), signal);
        if (error && !summary) throw new AgentError(error.code, error.message);
        return summary as RunSummary;
      } finally {
        await stopFollowing();
      }
    },
  };
}

/** A parent that is aborted does not wait for a worker to turn up. The cancellation stands all the same. */
function withGrace<Value>(work: Promise<Value>, signal: AbortSignal): Promise<Value> {
  let cancelTimer = (): void => {};
  let stopListening = (): void => {};
  return new Promise<Value>((resolve, reject) => {
    stopListening = onAbort(signal, () => {
      cancelTimer = systemClock.setTimer(ABORT_GRACE_MS, () => reject(signal.reason));
    });
    work.then(resolve, reject);
  }).finally(() => {
    stopListening();
    cancelTimer();
  });
}

/** Passes on what the request's run logs from now on. The function that it gives reads to the end, and stops. */
async function follow(
  store: Store,
  { tenant, id, requestId }: ChildRequest,
  onEntry: (entry: LogEntry) => void,
): Promise<() => Promise<void>> {
  const session = { tenant, id };
  let seq = 0;
  // A fork's log starts with its parent's runs.
  let isOwn = false;
  async function catchUp(tell?: typeof onEntry): Promise<void> {
    for await (const entry of entriesOf({ store, session }, seq)) {
      seq = entry.seq;
      if (entry.type === "run_started") isOwn = entry.requestId === requestId;
      if (isOwn) tell?.(entry);
    }
  }
  await catchUp();
  let reading = Promise.resolve();
  const read = (): Promise<void> => {
    // Events are only news: a read that fails is made up for by the next.
    reading = reading.then(() => catchUp(onEntry)).catch(() => {});
    return reading;
  };
  const stopWatching = await store.watch(session, () => void read());
  return () => {
    stopWatching();
    return read();
  };
}
