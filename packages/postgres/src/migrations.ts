import { AgentError } from "@halyard/core";

/**
 * Append only: a released migration never changes. JSON is kept as `text`, because `jsonb` reorders
 * keys and refuses \u0000.
 */
const MIGRATIONS = [
  `CREATE TABLE @sessions (
     key text COLLATE "C" PRIMARY KEY,
     tenant_key text,
     parent_key text COLLATE "C",
     status text,
     info text,
     last_seq integer NOT NULL DEFAULT 0,
     inbox_count integer NOT NULL DEFAULT 0,
     has_blobs boolean NOT NULL DEFAULT false,
     lease_token text,
     lease_process text,
     lease_expires_at timestamptz
   ) WITH (fillfactor = 70);
   CREATE INDEX ON @sessions (tenant_key, parent_key, key);
   CREATE INDEX ON @sessions (status, tenant_key, parent_key, key);
   CREATE TABLE @entries (
     session_key text COLLATE "C" REFERENCES @sessions ON DELETE CASCADE,
     seq integer,
     entry text NOT NULL,
     PRIMARY KEY (session_key, seq)
   );
   CREATE TABLE @inbox (
     session_key text COLLATE "C" REFERENCES @sessions ON DELETE CASCADE,
     seq integer,
     id_key text NOT NULL,
     item text NOT NULL,
     PRIMARY KEY (session_key, seq),
     UNIQUE (session_key, id_key)
   );
   CREATE TABLE @blobs (
     session_key text COLLATE "C" REFERENCES @sessions ON DELETE CASCADE,
     name_key text,
     content text NOT NULL,
     PRIMARY KEY (session_key, name_key)
   );
   CREATE TABLE @records (
     collection_key text,
     key text,
     version integer NOT NULL,
     record text NOT NULL,
     PRIMARY KEY (collection_key, key)
   );`,
];

type Send = (statement: string) => Promise<unknown[]>;

/** Brings the schema up to date. One that already is up to date is only read, so it needs no right to create. */
export async function migrate(schema: string, send: Send): Promise<void> {
  const version = await versionOf(schema, send);
  if (version > MIGRATIONS.length) {
    const problem = `Schema "${schema}" has version ${version}, and this release knows up to version ${MIGRATIONS.length}.`;
    throw new AgentError("log_too_new", `${problem} Upgrade Halyard to open the store.`);
  }
  if (version === MIGRATIONS.length) return;
  const steps = MIGRATIONS.map(
    (migration, index) => `
      IF NOT EXISTS (SELECT FROM @migrations WHERE version = ${index + 1}) THEN
        ${migration}
        INSERT INTO @migrations VALUES (${index + 1});
      END IF;`,
  );
  // Processes that start together take turns, and each must see what the one before it did.
  await send(`
    SET TRANSACTION ISOLATION LEVEL READ COMMITTED;
    SELECT pg_advisory_xact_lock(hashtext('halyard ${schema}'));
    DO $$ BEGIN
      IF NOT EXISTS (SELECT FROM pg_namespace WHERE nspname = '${schema}') THEN CREATE SCHEMA "${schema}"; END IF;
      CREATE TABLE IF NOT EXISTS @migrations (version integer PRIMARY KEY);
      ${steps.join("")}
    END $$`);
}

async function versionOf(schema: string, send: Send): Promise<number> {
  const tables = await send(`SELECT 1 FROM pg_tables WHERE schemaname = '${schema}' AND tablename = 'migrations'`);
  if (tables.length === 0) return 0;
  const [row] = (await send("SELECT max(version) AS version FROM @migrations")) as { version: number | null }[];
  return Number(row?.version ?? 0);
}
