import { type RunScope, sessionBusy } from "@halyard/core";
import { withView } from "./access.js";
import { type Handle, sessionNotFound } from "./handle.js";
import { Place } from "./place.js";
import { RunStream } from "./run-stream.js";
import { leave } from "./tend.js";

/** Does `work` under the session's lease. Throws `session_busy` during a run. */
export function betweenRuns<Result>(handle: Handle, work: (run: RunScope) => Promise<Result>): Promise<Result> {
  // It has no events, but takes its turn and is aborted as a run is.
  return new RunStream<Result>(async (stream) => {
    const place = new Place(handle, stream);
    place.markOrdered();
    try {
      const free = await place.tryLease();
      if (!free && (await withView(handle, ({ run }) => run && !run.ended))) throw sessionBusy(handle.session);
      const { log } = free ?? (await place.lease());
      place.isWaiting = false;
      if (log.view.seq === 0) throw sessionNotFound(handle.session);
      const { options, layers } = handle;
      return await handle.hub.withScope(log, { env: options.env, layers, signal: stream.signal }, work);
    } finally {
      await leave(place);
    }
  }).result();
}
