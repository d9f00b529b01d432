import type { Clock } from "./clock.js";
import { type EntryDraft, LOG_VERSION, type LogEntry } from "./entries.js";
import { AgentError, messageOf } from "./errors.js";
import { type AgentEvent, type LiveEvent, warning } from "./events.js";
import type { Extension } from "./extension.js";
import { Redactor } from "./redaction.js";
import type { Lease, SessionKey, Store } from "./store.js";
import { View } from "./view.js";

export interface LogSource {
  readonly store: Store;
  readonly session: SessionKey;
  /** A view folded earlier, so that only what is new is read. */
  readonly view?: View | undefined;
}

interface LogDeps {
  readonly clock: Clock;
  readonly extensions: readonly Extension[];
}

type Listener = (event: AgentEvent) => void;

const READ_PAGE_ENTRIES = 20_000;
const STREAM_PAGE_ENTRIES = 500;

/** The entries after `after`, read a page at a time. */
export async function* entriesOf({ store, session }: LogSource, after = 0): AsyncGenerator<LogEntry> {
  for (let seq = after; ; seq += STREAM_PAGE_ENTRIES) {
    const entries = await store.read(session, { after: seq, limit: STREAM_PAGE_ENTRIES });
    yield* entries;
    if (entries.length < STREAM_PAGE_ENTRIES) return;
  }
}

export async function sessionExists({ store, session }: LogSource): Promise<boolean> {
  return (await store.read(session, { limit: 1 })).length > 0;
}

/** Folds a session's log without taking its lease. */
export async function readView(source: LogSource, extensions: readonly Extension[] = []): Promise<View> {
  const view = source.view ?? new View(extensions.flatMap((extension) => extension.projections ?? []));
  for (;;) {
    const entries = await source.store.read(source.session, { after: view.seq, limit: READ_PAGE_ENTRIES });
    for (const entry of entries) view.fold(entry);
    if (entries.length < READ_PAGE_ENTRIES) return view;
  }
}

/** Takes the session's lease and folds its log. Throws `session_busy` if another writer has it. */
export async function openLog(source: LogSource, deps: LogDeps): Promise<SessionLog> {
  const lease = await source.store.acquire(source.session);
  if (!lease) throw sessionBusy(source.session);
  return logUnder(lease, source, deps);
}

export function sessionBusy({ id }: SessionKey): AgentError {
  return new AgentError("session_busy", `Session ${id} is already running. Wait for that run to end.`);
}

/** Folds the log of a session whose lease is already held, and releases the lease if that fails. */
export async function logUnder(lease: Lease, source: LogSource, deps: LogDeps): Promise<SessionLog> {
  try {
    const view = await readView(source, deps.extensions);
    return new SessionLog(source, view, lease, deps.clock, Redactor.of(deps.extensions));
  } catch (error) {
    await lease.release();
    throw error;
  }
}

/** A session held for writing. The view moves at once; listeners hear of an entry when it is durable. */
export class SessionLog {
  readonly store: Store;
  readonly session: SessionKey;
  readonly view: View;
  readonly #lease: Lease;
  readonly #clock: Clock;
  readonly #redactor: Redactor | undefined;
  /** Replaced whole, so that one who leaves while an event is told disturbs nobody. */
  #listeners: readonly Listener[] = [];
  #unwritten: LogEntry[] = [];
  #isWriteDue = false;
  #written: Promise<void> = Promise.resolve();
  #failure: AgentError | undefined;
  #hasWarned = false;

  constructor({ store, session }: LogSource, view: View, lease: Lease, clock: Clock, redactor?: Redactor) {
    this.store = store;
    this.session = session;
    this.view = view;
    this.#lease = lease;
    this.#clock = clock;
    this.#redactor = redactor;
  }

  /** After a failed write the view is ahead of the store, and every later append fails too. */
  get hasFailed(): boolean {
    return this.#failure !== undefined;
  }

  /** For a lease that is lost between appends. */
  fail(error: AgentError): void {
    this.#failure ??= error;
  }

  /** What the store repaired when the log was opened. Only the first caller gets it. */
  takeWarnings(): LiveEvent[] {
    const repairs = this.#hasWarned ? [] : (this.#lease.warnings ?? []);
    this.#hasWarned = true;
    return repairs.map(({ code, message }) => warning(code, message));
  }

  /** Resolves when these entries and all before them are durable. Appends that wait share one write. */
  append(...drafts: readonly EntryDraft[]): Promise<void> {
    if (this.#failure) return Promise.reject(this.#failure);
    if (drafts.length > 0) this.stage(...drafts);
    if (this.#unwritten.length > 0 && !this.#isWriteDue) {
      this.#isWriteDue = true;
      this.#written = this.#writeAfter(this.#written);
    }
    return this.#written;
  }

  /** Moves the view, and leaves the writing to the next append. For entries that a crash may as well lose. */
  stage(...drafts: readonly EntryDraft[]): void {
    if (this.#failure) throw this.#failure;
    const at = this.#clock.now();
    for (const draft of drafts) {
      // On Node 20, a spread with members after it costs four times as much.
      const place = { v: LOG_VERSION, seq: this.view.seq + 1, at };
      const entry = Object.assign({}, this.#redactor?.entry(draft) ?? draft, place);
      this.view.fold(entry);
      this.#unwritten.push(entry);
    }
  }

  emit(event: LiveEvent): void {
    const isRedacted = this.#redactor && event.type === "tool_progress";
    const shown = isRedacted ? { ...event, progress: this.#redactor.json(event.progress, "result") } : event;
    this.#tell(shown);
  }

  subscribe(listener: Listener): () => void {
    this.#listeners = [...this.#listeners, listener];
    return () => {
      this.#listeners = this.#listeners.filter((other) => other !== listener);
    };
  }

  /** Waits for pending writes, whose failure their own callers hear of, and releases the lease. */
  async close(): Promise<void> {
    if (this.#unwritten.length > 0) this.append().catch(() => {});
    await this.#written.catch(() => {});
    await this.#lease.release();
  }

  async #writeAfter(earlier: Promise<void>): Promise<void> {
    await earlier;
    const entries = this.#unwritten;
    this.#unwritten = [];
    this.#isWriteDue = false;
    try {
      await this.#lease.append(entries);
    } catch (cause) {
      const message = `The store could not append to session ${this.session.id}: ${messageOf(cause)}`;
      this.#failure = cause instanceof AgentError ? cause : new AgentError("store_failed", message, { cause });
      throw this.#failure;
    }
    entries.forEach(this.#tell);
  }

  readonly #tell = (event: AgentEvent): void => {
    const listeners = this.#listeners;
    for (let at = 0; at < listeners.length; at++) listeners[at]?.(event);
  };
}
