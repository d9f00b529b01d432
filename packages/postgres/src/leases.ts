import { randomUUID } from "node:crypto";
import type { AgentError, Lease, LogEntry, SessionInfo, SessionKey } from "@halyard/core";
import { checkSequence, infoAfter } from "@halyard/core";
import { LeaseKeeper, type ProcessIdentity } from "@halyard/file-store";
import type { Database } from "./database.js";
import { hashOf, keyOf } from "./keys.js";

export interface Claimant {
  readonly identity: ProcessIdentity;
  readonly leaseMs: number;
}

interface SessionRow {
  readonly last_seq: number;
  readonly info: string | null;
}

/** The database's clock decides, so the hosts' clocks need not agree. */
const expiryIn = (milliseconds: string): string => `clock_timestamp() + ${milliseconds} * interval '1 millisecond'`;

export async function acquire(
  database: Database,
  { identity, leaseMs }: Claimant,
  session: SessionKey,
  onLost: ((error: AgentError) => void) | undefined,
): Promise<Lease | undefined> {
  const key = keyOf(session);
  const token = randomUUID();
  // Asked first without a lock, so that those who wait for a session do not hold up its writer.
  const isHeld = `old.lease_token IS NOT NULL AND old.lease_expires_at >= clock_timestamp()
    AND old.lease_process IS DISTINCT FROM $5`;
  const claim = async (deadProcess: string | null): Promise<SessionRow | undefined> => {
    const [row] = await database.query<SessionRow>(
      `INSERT INTO @sessions AS old (key, lease_token, lease_process, lease_expires_at)
       SELECT $1::text, $2::text, $3::text, ${expiryIn("$4")}
       WHERE NOT EXISTS (SELECT FROM @sessions old WHERE key = $1 AND ${isHeld})
       ON CONFLICT (key) DO UPDATE SET lease_token = $2, lease_process = $3, lease_expires_at = ${expiryIn("$4")}
       WHERE NOT (${isHeld})
       RETURNING last_seq, info`,
      [key, token, identity.name, leaseMs, deadProcess],
    );
    return row;
  };

  let row = await claim(null);
  if (!row) {
    const [holder] = await database.query<{ lease_process: string }>(
      "SELECT lease_process FROM @sessions WHERE key = $1 AND lease_token IS NOT NULL",
      [key],
    );
    if (!holder || identity.hasDied(holder.lease_process)) row = await claim(holder?.lease_process ?? null);
  }
  return row && holdLease(database, { session, token, leaseMs, onLost }, row);
}

/** Running sessions whose lease is released, expired, or held by a process that has died. */
export async function listAbandoned(
  database: Database,
  identity: ProcessIdentity,
  tenant?: string,
): Promise<SessionInfo[]> {
  const rows = await database.query<{ info: string; holder: string | null }>(
    `SELECT info, CASE WHEN lease_expires_at >= clock_timestamp() THEN lease_process END AS holder
     FROM @sessions WHERE status = 'running' AND ($1::text IS NULL OR tenant_key = $1) ORDER BY key`,
    [tenant === undefined ? null : hashOf(tenant)],
  );
  return rows.filter(({ holder }) => holder === null || identity.hasDied(holder)).map(({ info }) => JSON.parse(info));
}

interface Grant {
  readonly session: SessionKey;
  /** The fence: every write is conditional on the session's row still holding it. */
  readonly token: string;
  readonly leaseMs: number;
  readonly onLost: ((error: AgentError) => void) | undefined;
}

function holdLease(database: Database, grant: Grant, row: SessionRow): Lease {
  const { session, token, leaseMs } = grant;
  const key = keyOf(session);
  const tenantKey = hashOf(session.tenant);
  const keeper = new LeaseKeeper({ ...grant, renew });
  let lastSeq = Number(row.last_seq);
  let info: SessionInfo | undefined = row.info === null ? undefined : JSON.parse(row.info);

  async function renew(): Promise<boolean> {
    const renewed = await database.query(
      `UPDATE @sessions SET lease_expires_at = ${expiryIn("$3")} WHERE key = $1 AND lease_token = $2 RETURNING 1`,
      [key, token, leaseMs],
    );
    return renewed.length > 0;
  }

  async function append(entries: readonly LogEntry[]): Promise<void> {
    if (keeper.hasEnded) throw keeper.lose();
    if (entries.length === 0) return;
    // A writer that was replaced before it read the log numbers on from its successor's entries.
    if (entries[0]?.seq !== lastSeq + 1 && !(await renew())) throw keeper.lose();
    checkSequence(session, lastSeq, entries);
    const next = infoAfter(session, info, entries);
    const parentKey = next.parentId === undefined ? "" : keyOf({ tenant: session.tenant, id: next.parentId });
    const lines = entries.map((entry) => JSON.stringify(entry)).join("\n");
    const written = await database.query(
      `WITH fenced AS (
         UPDATE @sessions SET last_seq = $3::integer + $4::integer, tenant_key = $5, parent_key = $6, status = $7,
           info = $8, lease_expires_at = ${expiryIn("$9")}
         WHERE key = $1 AND lease_token = $2 RETURNING key
       ), added AS (
         INSERT INTO @entries SELECT key, $3 + place, entry
         FROM fenced, unnest(string_to_array($10, chr(10))) WITH ORDINALITY AS line (entry, place)
       )
       SELECT pg_notify($11, key) FROM fenced`,
      [
        key,
        token,
        lastSeq,
        entries.length,
        tenantKey,
        parentKey,
        next.status,
        JSON.stringify(next),
        leaseMs,
        lines,
        database.schema,
      ],
    );
    if (written.length === 0) throw keeper.lose();
    lastSeq += entries.length;
    info = next;
  }

  async function release(): Promise<void> {
    keeper.end();
    await database.query(
      `WITH freed AS (
         UPDATE @sessions SET lease_token = NULL, lease_process = NULL, lease_expires_at = NULL
         WHERE key = $1 AND lease_token = $2 RETURNING key
       )
       SELECT pg_notify($3, key) FROM freed`,
      [key, token, database.schema],
    );
    // Asking after an id that does not exist must leave nothing behind.
    if (lastSeq > 0) return;
    await database.query(
      `DELETE FROM @sessions
       WHERE key = $1 AND lease_token IS NULL AND last_seq = 0 AND inbox_count = 0 AND NOT has_blobs`,
      [key],
    );
  }

  return { append, release };
}
