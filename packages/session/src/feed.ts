import { AgentError, type AgentEvent, entriesOf, type LiveEvent, type SessionLog } from "@halyard/core";
import { Changes } from "./changes.js";
import type { Handle } from "./handle.js";
import { RunStream } from "./run-stream.js";

export interface EventsOptions {
  /** The `seq` of the last entry that the caller already has. Default: 0. */
  readonly after?: number | undefined;
  /** With `false`, it ends once it has caught up. */
  readonly follow?: boolean | undefined;
  /** Ends the loop, and not the run. */
  readonly signal?: AbortSignal | undefined;
}

export function checkAfter(after: number): void {
  if (Number.isSafeInteger(after) && after >= 0) return;
  throw new AgentError(
    "invalid_option",
    `\`after\` must be the seq of an entry, or 0, not ${JSON.stringify(String(after))}.`,
  );
}

export function sessionEvents(
  handle: Handle,
  { after = 0, follow = true, signal }: EventsOptions,
): RunStream<undefined> {
  checkAfter(after);
  return new RunStream(async (stream) => {
    handle.hub.checkOpen();
    const stopFollowing = stream.follow(signal);
    const feed = new Feed(handle);
    if (!follow) feed.finish();
    try {
      return await stream.relay(feed.read(after, stream.signal));
    } finally {
      stopFollowing();
    }
  });
}

/** Past this many unread, live events are dropped. Entries never are, since they are read from the store. */
const MAX_UNREAD_LIVE_EVENTS = 10_000;

/** One listener's events: entries from the store at its own pace, and between them this process's live ones. */
export class Feed {
  readonly #handle: Handle;
  readonly #changes = new Changes();
  /** Each with the `seq` of the entry that it followed. */
  #live: { readonly seq: number; readonly event: LiveEvent }[] = [];
  #hasNewEntries = true;
  #droppedAtSeq: number | undefined;
  #isFinished = false;

  constructor(handle: Handle) {
    this.#handle = handle;
    const { hub, keyText } = handle;
    hub.feeds.add(keyText, this, hub.writers.get(keyText)?.log);
  }

  push(event: LiveEvent, seq: number): void {
    // Once one is dropped so are those up to the next entry, so that streamed text has no hole in it.
    if (this.#live.length >= MAX_UNREAD_LIVE_EVENTS) this.#droppedAtSeq = seq;
    if (this.#droppedAtSeq === seq) return;
    this.#live.push({ seq, event });
    this.#changes.notify();
  }

  /** Its reader gets what there is by now, and then the end. */
  finish(): void {
    this.#isFinished = true;
    this.#handle.hub.feeds.remove(this.#handle.keyText, this);
    this.#onStoreChange();
  }

  /** Ends quietly when `signal` aborts. */
  async *read(after: number, signal: AbortSignal): AsyncGenerator<AgentEvent, undefined, void> {
    const { store, session } = this.#handle;
    let stopWatching: (() => void) | undefined;
    try {
      if (!this.#isFinished) stopWatching = await store.watch(session, () => this.#onStoreChange());
      this.#hasNewEntries = true;
      for (let seq = after; !signal.aborted; ) {
        const isLastPass = this.#isFinished;
        if (this.#hasNewEntries) {
          this.#hasNewEntries = false;
          for await (const entry of entriesOf(this.#handle, seq)) {
            yield* this.#takeLive(after, seq);
            if (signal.aborted) return;
            seq = entry.seq;
            yield entry;
          }
        }
        yield* this.#takeLive(after, seq);
        if (isLastPass) return;
        const isNotified = await this.#changes.next(signal).catch(() => true);
        this.#hasNewEntries ||= !isNotified;
      }
    } finally {
      stopWatching?.();
      this.finish();
    }
  }

  #onStoreChange(): void {
    this.#hasNewEntries = true;
    this.#changes.notify();
  }

  #takeLive(fromSeq: number, toSeq: number): LiveEvent[] {
    const firstLater = this.#live.findIndex(({ seq }) => seq > toSeq);
    const due = this.#live.splice(0, firstLater < 0 ? this.#live.length : firstLater);
    return due.filter(({ seq }) => seq >= fromSeq).map(({ event }) => event);
  }
}

/** The feeds of one agent. A log that nobody follows gets no listener. */
export class Feeds {
  readonly #bySession = new Map<string, Set<Feed>>();
  readonly #connected = new WeakSet<SessionLog>();

  add(keyText: string, feed: Feed, liveLog: SessionLog | undefined): void {
    this.#bySession.set(keyText, (this.#bySession.get(keyText) ?? new Set()).add(feed));
    if (liveLog) this.connect(keyText, liveLog);
  }

  remove(keyText: string, feed: Feed): void {
    const feeds = this.#bySession.get(keyText);
    if (feeds?.delete(feed) && feeds.size === 0) this.#bySession.delete(keyText);
  }

  connect(keyText: string, log: SessionLog): void {
    if (!this.#bySession.has(keyText) || this.#connected.has(log)) return;
    this.#connected.add(log);
    let { seq } = log.view;
    log.subscribe((event) => {
      if ("seq" in event) seq = event.seq;
      else for (const feed of this.#bySession.get(keyText) ?? []) feed.push(event, seq);
    });
  }

  /** Those of one session, or all. */
  finish(keyText?: string): void {
    const sets = keyText === undefined ? [...this.#bySession.values()] : [this.#bySession.get(keyText) ?? []];
    for (const feeds of sets) for (const feed of feeds) feed.finish();
  }
}
