import { type AgentEvent, deferred, type RunSummary } from "@halyard/core";
import { checkAfter, Feed } from "./feed.js";
import type { Handle } from "./handle.js";
import { type Call, perform, type Span } from "./perform.js";
import { RunStream } from "./run-stream.js";

/** A run that goes on whether or not anyone listens. */
export interface StartedRun<Result> {
  /** The one that was given, or else a new one. */
  readonly requestId: string;
  /** Nobody has to wait for it: a failure is never an unhandled rejection. */
  readonly result: Promise<Result>;
  /** This run's events from its start, or after an entry, to its `run_ended`. Leaving the loop stops nothing. */
  events(options?: { readonly after?: number | undefined }): AsyncIterableIterator<AgentEvent>;
}

/** Resolves once the prompt is durable, and rejects if the run fails before that. */
export async function start<Result>(
  handle: Handle,
  call: Call,
  toResult: (summary: RunSummary) => Result,
): Promise<StartedRun<Result>> {
  const requestId = call.requestId ?? handle.hub.config.newId();
  const accepted = deferred<Span>();
  // Opened now, so that the first reader also gets the deltas that came before it did.
  const unread = [new Feed(handle)];
  const feeds = new Set(unread);
  let hasSettled = false;
  const stream = new RunStream<Result>((own) =>
    perform(handle, own, { ...call, requestId, onAccepted: accepted.resolve }, toResult),
  );
  const result = stream.result().finally(() => {
    hasSettled = true;
    for (const feed of feeds) feed.finish();
    feeds.clear();
  });
  const span = await Promise.race([accepted.promise, result.then(() => ({ afterSeq: 0, endSeq: 0 }))]);

  async function* read(after: number, signal: AbortSignal): AsyncGenerator<AgentEvent, undefined, void> {
    checkAfter(after);
    const feed = unread.pop() ?? new Feed(handle);
    if (hasSettled) feed.finish();
    else feeds.add(feed);
    let isOwn = false;
    let seq = 0;
    try {
      for await (const event of feed.read(span.afterSeq, signal)) {
        if (event.type === "run_started") isOwn = event.requestId === requestId;
        if ("seq" in event) seq = event.seq;
        if (isOwn && ("seq" in event ? seq > after : seq >= after)) yield event;
        if (isOwn && event.type === "run_ended" && seq >= span.endSeq) return;
      }
    } finally {
      feeds.delete(feed);
    }
  }
  const events: StartedRun<Result>["events"] = ({ after = 0 } = {}) =>
    new RunStream((own) => own.relay(read(after, own.signal)));
  return { requestId, result, events };
}
