import type { EntryDraft, LogEntry } from "./entries.js";
import { AgentError } from "./errors.js";
import type { Json } from "./json.js";
import type { RunStatus } from "./outcome.js";

/** Both parts are arbitrary text, never a path or SQL. The default tenant is "". */
export interface SessionKey {
  readonly tenant: string;
  readonly id: string;
}

/** "running" also covers a run whose process has died. */
export type SessionStatus = "idle" | "running" | RunStatus;

export interface SessionInfo extends SessionKey {
  readonly status: SessionStatus;
  readonly parentId?: string | undefined;
  readonly createdAt: number;
  readonly updatedAt: number;
}

export interface SessionQuery {
  readonly tenant: string;
  readonly status?: SessionStatus | undefined;
  /** Lists this session's children. Without it, sessions that have no parent are listed. */
  readonly parentId?: string | undefined;
  readonly cursor?: string | undefined;
  /** A whole number from 1. Default: 100. */
  readonly limit?: number | undefined;
}

export interface SessionPage {
  readonly sessions: readonly SessionInfo[];
  /** Present when there may be more. */
  readonly cursor?: string | undefined;
}

/** The one writer of a session. */
export interface Lease {
  /** What the store had to repair before it could hand the session over, such as a torn last record. */
  readonly warnings?: readonly { readonly code: string; readonly message: string }[] | undefined;
  /**
   * Resolves once the entries, which must continue the log's `seq`, are durable. Call it one at a time.
   * Rejects with `lease_lost` once the lease has ended. A log's first append is all or nothing; of a
   * later one that fails, some first entries may be stored.
   */
  append(entries: readonly LogEntry[]): Promise<void>;
  release(): Promise<void>;
}

/** A word to the writer from anyone else. Posting an `id` again has no effect. */
export interface InboxItem {
  readonly id: string;
  readonly entry: EntryDraft;
}

export interface StoredRecord {
  readonly key: string;
  readonly value: Json;
  /** Counted from 1. */
  readonly version: number;
}

/** Where sessions live. A session exists from its first entry on. */
export interface Store {
  /**
   * `undefined` while a live writer holds the session. The lease renews itself. If it is taken over or
   * the session is deleted, `onLost` is called once, with a `lease_lost` error, even between appends.
   */
  acquire(session: SessionKey, onLost?: (error: AgentError) => void): Promise<Lease | undefined>;
  /** The entries after `after` (default 0), in order. */
  read(session: SessionKey, range?: { after?: number; limit?: number }): Promise<LogEntry[]>;
  /**
   * Calls back after an append, a post, a release or a deletion, from any process. It may call more
   * often, and it does not keep the process alive. With `onlyPosts`, it need not call for anything else.
   */
  watch(session: SessionKey, onChange: () => void, options?: { onlyPosts?: boolean }): Promise<() => void>;

  /** `false` if this id was posted before. */
  post(session: SessionKey, item: InboxItem): Promise<boolean>;
  /** The items after the first `after`, in the order of posting. */
  inbox(session: SessionKey, after: number): Promise<InboxItem[]>;

  putBlob(session: SessionKey, name: string, text: string): Promise<void>;
  getBlob(session: SessionKey, name: string): Promise<string | undefined>;
  /** Gives `to` the blobs that `from` has now. They outlive `from`. */
  copyBlobs(from: SessionKey, to: SessionKey): Promise<void>;

  /** Compare and set: writes only if the record is at `version - 1`, where a missing one is at 0. */
  putRecord(tenant: string, collection: string, record: StoredRecord): Promise<boolean>;
  getRecord(tenant: string, collection: string, key: string): Promise<StoredRecord | undefined>;
  /** Ordered by key. */
  listRecords(tenant: string, collection: string): Promise<StoredRecord[]>;
  /** The key is then back at version 0. */
  deleteRecord(tenant: string, collection: string, key: string): Promise<void>;
  deleteRecords(tenant: string, collection: string): Promise<void>;

  /** The order is the store's own, and the same from page to page. */
  list(query: SessionQuery): Promise<SessionPage>;
  /** Sessions, children too, that are "running" without a live writer: in one tenant, or else in all. */
  abandoned(query?: { tenant?: string | undefined }): Promise<SessionInfo[]>;
  /** Removes the log, inbox and blobs, of the session and of its descendants, and voids their leases. */
  delete(session: SessionKey): Promise<void>;
}

/** A session's listing after `entries` are appended. Every store derives it in this way. */
export function infoAfter(
  session: SessionKey,
  earlier: SessionInfo | undefined,
  entries: readonly LogEntry[],
): SessionInfo {
  let { status = "idle", parentId }: Partial<SessionInfo> = earlier ?? {};
  for (const entry of entries) {
    if (entry.type === "session_configured") parentId ??= entry.setup.parentId;
    else if (entry.type === "run_started" || entry.type === "run_resumed") status = "running";
    else if (entry.type === "run_ended") status = entry.status;
  }
  const createdAt = earlier?.createdAt ?? entries[0]?.at ?? 0;
  const updatedAt = entries.at(-1)?.at ?? createdAt;
  return { tenant: session.tenant, id: session.id, status, parentId, createdAt, updatedAt };
}

/** One string per session, for use as a map key. */
export function sessionKeyText({ tenant, id }: SessionKey): string {
  return `${tenant.length}:${tenant}:${id}`;
}

export function leaseLost({ id }: SessionKey): AgentError {
  const message = `The lease on session ${id} has ended: it was released or taken over, or the session was deleted.`;
  return new AgentError("lease_lost", message);
}

/** Throws unless `entries` number on from `lastSeq`, since a gap or a repeat would damage the log for good. */
export function checkSequence({ id }: SessionKey, lastSeq: number, entries: readonly LogEntry[]): void {
  for (const { seq } of entries) {
    if (seq !== ++lastSeq) {
      throw new AgentError("store_failed", `Session ${id} takes entry ${lastSeq} next, and was given entry ${seq}.`);
    }
  }
}

export function pageLimit({ limit = 100 }: SessionQuery): number {
  if (Number.isSafeInteger(limit) && limit > 0) return limit;
  throw new AgentError("invalid_option", `\`limit\` must be a whole number from 1, and is ${limit}.`);
}

export function byRecordKey(a: StoredRecord, b: StoredRecord): number {
  return a.key < b.key ? -1 : 1;
}
