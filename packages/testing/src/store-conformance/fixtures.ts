import assert from "node:assert/strict";
import { setTimeout as sleep } from "node:timers/promises";
import type { EntryDraft, InboxItem, Json, Lease, LogEntry, RunStatus, SessionKey, Store } from "@halyard/core";
import { LOG_VERSION, NO_CHARGE } from "@halyard/core";

/** By name. Each is given an empty store. */
export type Checks = Readonly<Record<string, (store: Store) => Promise<void>>>;

const PATIENCE_MS = 15_000;

export const SESSION: SessionKey = { tenant: "acme", id: "one" };
export const LEASE_LOST = { code: "lease_lost" };

/** Texts that a careless store would take for paths, SQL or one another. */
export const AWKWARD_NAMES: readonly string[] = [
  ...["", " ", ".", "..", "../up", "/root", "a/b", "a\\b", "a_b", "a%2Fb", "a:b", "CON", "__proto__"],
  ...["case", "CASE", "nul", "nul\0", "\u00e9", "e\u0301", "\ud800", "\ud801", "\ufffd", "line\nbreak"],
  ...["'; DROP TABLE sessions; --", "%", `${"long".repeat(2_000)}1`, `${"long".repeat(2_000)}2`],
];

/** JSON that comes back changed from a store that normalises it. */
export const AWKWARD_JSON: Json = JSON.parse(
  String.raw`{"z":1,"a":{"long key":[],"b":null},"__proto__":{"x":1},"text":"\u0000 \ud800 \u2028 \ud83d\ude00 \\u0000\r\n","n":[1e21,0.1]}`,
);

export const note = (data: Json): EntryDraft => ({ type: "noted", name: "check", data });
export const item = (id: string, data: Json = id): InboxItem => ({ id, entry: note(data) });
export const started: EntryDraft = { type: "run_started", runId: "run" };
export const configured = (parentId?: string): EntryDraft => ({
  type: "session_configured",
  setup: { cwd: "/", parentId },
});
export const ended = (status: RunStatus): EntryDraft => ({
  type: "run_ended",
  runId: "run",
  status,
  reason: status,
  turns: 1,
  ...NO_CHARGE,
});

export function numbered(drafts: readonly EntryDraft[], after = 0): LogEntry[] {
  return drafts.map((draft, index) => ({ ...draft, v: LOG_VERSION, seq: after + index + 1, at: 1e12 + after + index }));
}

export async function leaseOn(store: Store, ...request: Parameters<Store["acquire"]>): Promise<Lease> {
  const lease = await store.acquire(...request);
  assert(lease, "The session should be free.");
  return lease;
}

/** Appends under a lease of its own. */
export async function write(store: Store, session: SessionKey, ...drafts: readonly EntryDraft[]): Promise<LogEntry[]> {
  const lease = await leaseOn(store, session);
  const entries = numbered(drafts, (await store.read(session)).length);
  await lease.append(entries);
  await lease.release();
  return entries;
}

export function assertSameJson(actual: unknown, expected: unknown): void {
  assert.equal(JSON.stringify(actual), JSON.stringify(expected));
}

export function assertSameIds(sessions: readonly SessionKey[], ids: readonly string[]): void {
  assert.deepEqual(sessions.map(({ id }) => id).sort(), [...ids].sort());
}

export async function eventually(what: string, isTrue: () => boolean): Promise<void> {
  for (const deadline = Date.now() + PATIENCE_MS; !isTrue(); await sleep(5)) {
    assert(Date.now() < deadline, `Gave up waiting for ${what}.`);
  }
}

export function times<Result>(count: number, make: (index: number) => Result): Result[] {
  return Array.from({ length: count }, (_, index) => make(index));
}
