import { pageLimit, type Store } from "@halyard/core";
import { type LeaseOptions, leaseMsOf, processIdentity } from "@halyard/file-store";
import { Database, hasSqlState, type PostgresPool } from "./database.js";
import { hashOf, keyOf } from "./keys.js";
import { acquire, listAbandoned } from "./leases.js";
import { Notifications, POST_PREFIX } from "./notifications.js";
import { recordsIn } from "./records.js";

export interface PostgresStoreOptions extends LeaseOptions {
  /** Where the tables live. It is created and migrated at first use. Default: "halyard". */
  readonly schema?: string | undefined;
}

const UNIQUE_VIOLATION = "23505";
const BLOB_OWNER = `owner AS (
  INSERT INTO @sessions (key, has_blobs) VALUES ($1, true) ON CONFLICT (key) DO UPDATE SET has_blobs = true RETURNING key
)`;
const REPLACE_BLOB = "ON CONFLICT (session_key, name_key) DO UPDATE SET content = excluded.content";

/** Keeps sessions in PostgreSQL, which any number of machines can share. The pool stays yours to end. */
export function postgresStore(pool: PostgresPool, options: PostgresStoreOptions = {}): Store {
  const database = new Database(pool, options.schema ?? "halyard");
  const notifications = new Notifications(pool, database.schema);
  const claimant = { identity: processIdentity(), leaseMs: leaseMsOf(options) };
  const selectJson = async <Value>(statement: string, values: unknown[]): Promise<Value[]> =>
    (await database.query<{ json: string }>(statement, values)).map(({ json }) => JSON.parse(json));

  return {
    ...recordsIn(database),
    acquire: (session, onLost) => acquire(database, claimant, session, onLost),
    abandoned: (query) => listAbandoned(database, claimant.identity, query?.tenant),
    read(session, { after = 0, limit = Infinity } = {}) {
      // A range, not a LIMIT, so that no plan can read more than it returns.
      return selectJson(
        "SELECT entry AS json FROM @entries WHERE session_key = $1 AND seq > $2::bigint AND seq <= $3::bigint ORDER BY seq",
        [keyOf(session), after, Math.min(after + limit, Number.MAX_SAFE_INTEGER)],
      );
    },
    async watch(session, onChange, { onlyPosts = false } = {}) {
      return notifications.watch(keyOf(session), onChange, onlyPosts);
    },
    async post(session, item) {
      try {
        // The session's row hands out positions, so they become visible in order and without gaps.
        const posted = await database.query(
          `WITH counted AS (
             INSERT INTO @sessions AS old (key, inbox_count)
             SELECT $1::text, 1 WHERE NOT EXISTS (SELECT FROM @inbox WHERE session_key = $1 AND id_key = $2)
             ON CONFLICT (key) DO UPDATE SET inbox_count = old.inbox_count + 1 RETURNING key, inbox_count
           )
           INSERT INTO @inbox SELECT key, inbox_count, $2, $3 FROM counted RETURNING pg_notify($4, $5 || session_key)`,
          [keyOf(session), hashOf(item.id), JSON.stringify(item), database.schema, POST_PREFIX],
        );
        return posted.length > 0;
      } catch (error) {
        if (hasSqlState(error, UNIQUE_VIOLATION)) return false;
        throw error;
      }
    },
    inbox(session, after) {
      const statement = "SELECT item AS json FROM @inbox WHERE session_key = $1 AND seq > $2::bigint ORDER BY seq";
      return selectJson(statement, [keyOf(session), after]);
    },
    async putBlob(session, name, text) {
      const statement = `WITH ${BLOB_OWNER} INSERT INTO @blobs SELECT key, $2, $3 FROM owner ${REPLACE_BLOB}`;
      await database.query(statement, [keyOf(session), hashOf(name), JSON.stringify(text)]);
    },
    async getBlob(session, name) {
      const statement = "SELECT content AS json FROM @blobs WHERE session_key = $1 AND name_key = $2";
      return (await selectJson<string>(statement, [keyOf(session), hashOf(name)]))[0];
    },
    async copyBlobs(from, to) {
      await database.query(
        `WITH ${BLOB_OWNER}
         INSERT INTO @blobs SELECT key, name_key, content FROM owner, @blobs WHERE session_key = $2 ${REPLACE_BLOB}`,
        [keyOf(to), keyOf(from)],
      );
    },
    async list(query) {
      const { tenant, status = null, parentId, cursor = "" } = query;
      const limit = pageLimit(query);
      const rows = await database.query<{ key: string; info: string }>(
        `SELECT key, info FROM @sessions
         WHERE tenant_key = $1 AND parent_key = $2 AND ($3::text IS NULL OR status = $3) AND key > $4
         ORDER BY key LIMIT $5`,
        [hashOf(tenant), parentId === undefined ? "" : keyOf({ tenant, id: parentId }), status, cursor, limit + 1],
      );
      const sessions = rows.slice(0, limit).map(({ info }) => JSON.parse(info));
      return { sessions, cursor: rows.length > limit ? rows[limit - 1]?.key : undefined };
    },
    async delete(session) {
      await database.query(
        `WITH RECURSIVE family (key) AS (
           SELECT $1::text COLLATE "C"
           UNION SELECT child.key FROM family JOIN @sessions child
             ON child.tenant_key = $2 AND child.parent_key = family.key
         )
         DELETE FROM @sessions WHERE key = ANY (ARRAY(SELECT key FROM family)) RETURNING pg_notify($3, key)`,
        [keyOf(session), hashOf(session.tenant), database.schema],
      );
    },
  };
}
