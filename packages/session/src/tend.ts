import { type RunSummary, systemClock, type View } from "@halyard/core";
import type { Handle } from "./handle.js";
import { Place } from "./place.js";
import { firstQueued, isAbortRequested, lateSteer, lostPrompt, type PromptRequest } from "./requests.js";
import { RunStream } from "./run-stream.js";
import type { Writer } from "./writer.js";

// Work that no caller is driving. Nothing posted is stranded, because both sides look: whoever posts then
// tries for the lease, and whoever releases the lease then reads the inbox.

/** A queued prompt is best run by the process that sent it, which has its environment and its listeners. */
const HEAD_START_MS = 250;

interface TendOptions {
  /** A lease that is already held. */
  readonly writer?: Writer;
  readonly delayMs?: number;
  readonly onlyAborts?: boolean;
  /** Whether further work is started, detached. Default: true. */
  readonly handsOn?: boolean;
}

function workIn(view: View): PromptRequest | "resume" | undefined {
  if (isAbortRequested(view)) return "resume";
  if (view.setup?.parentId !== undefined) return undefined;
  if (view.run && !view.run.ended) return lostPrompt(view) ?? "resume";
  return firstQueued(view) ?? lateSteer(view);
}

/** Does the next piece of waiting work, if there is any and the lease is free, and gives that run's result. */
export function tend(handle: Handle, options: TendOptions = {}): Promise<RunSummary | undefined> {
  return new RunStream<RunSummary | undefined>((stream) => tending(handle, stream, options)).result();
}

async function tending(
  handle: Handle,
  stream: RunStream<unknown>,
  { writer: given, delayMs = 0, onlyAborts = false, handsOn = true }: TendOptions,
): Promise<RunSummary | undefined> {
  const place = new Place(handle, stream, given);
  place.isWaiting = true;
  place.markOrdered();
  let seqBefore: number | undefined;
  try {
    if (delayMs > 0) await systemClock.sleep(delayMs, stream.signal);
    place.owesLook = !place.isFirst;
    const writer = await place.tryLease();
    const work = writer && workIn(writer.view);
    if (!writer || !work || stream.signal.aborted || (onlyAborts && !isAbortRequested(writer.view))) return undefined;
    place.isWaiting = false;
    seqBefore = writer.view.seq;
    return await writer.run(stream, work === "resume" ? undefined : work);
  } finally {
    // Work that cannot even be started must not be tried for ever.
    const isStuck = seqBefore !== undefined && seqBefore === place.writer?.view.seq;
    await leave(place, { handsOn: handsOn && !isStuck });
  }
}

/** A failure of its run is in the log, and goes to the listeners. */
export function tendDetached(handle: Handle, options?: TendOptions): void {
  tend(handle, options).catch(() => {});
}

export function headStartMs({ hub }: Handle): number {
  return hub.isShared ? HEAD_START_MS : 0;
}

/** Gives up the lease and the place, and sees to whatever arrived too late for this turn. */
export async function leave(place: Place, { handsOn = true } = {}): Promise<void> {
  const { handle } = place;
  const { hub, store, session } = handle;
  try {
    await place.release();
    const view = place.lastView;
    const work = view && workIn(view);
    // A caller who only looked at a crashed run has not asked for it to go on.
    if (work && handsOn && (work !== "resume" || isAbortRequested(view))) place.owesLook = true;
    if (view && hub.isShared && !place.owesLook) {
      // The run's result stands even if this read fails.
      const late = await store.inbox(session, view.inboxSeq).catch(() => []);
      if (late.some(({ entry }) => entry.type === "input_queued" || entry.type === "noted")) place.owesLook = true;
    }
  } finally {
    const isQueueNext = place.lastView !== undefined && firstQueued(place.lastView) !== undefined;
    const isDue = place.leave() && hub.isOpen(handle.keyText);
    if (isDue) tendDetached(handle, { delayMs: isQueueNext ? headStartMs(handle) : 0 });
  }
}
