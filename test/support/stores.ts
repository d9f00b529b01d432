import { randomUUID } from "node:crypto";
import { readdirSync } from "node:fs";
import { join } from "node:path";
import { fileStore } from "halyard/file-store";
import { postgresStore } from "halyard/postgres";
import pg from "pg";
import { onTestFinished } from "vitest";
import { sharedData, tempFolder } from "./index.js";

/** `.ci/with-postgres` sets it. Without it the tests that need a server are left out, but never in CI. */
export const postgresUrl = process.env.HALYARD_TEST_POSTGRES_URL;
if (!postgresUrl && sharedData && process.env.CI) {
  throw new Error("CI must not skip the PostgreSQL tests. Run them through .ci/with-postgres.");
}

/** A pool that is ended with the test. */
export function testPool(options: pg.PoolConfig = {}) {
  const pool = new pg.Pool({ connectionString: postgresUrl, ...options });
  onTestFinished(() => (pool.ending ? undefined : pool.end()));
  return pool;
}

/** The name of a schema that is dropped with the test. */
export function testSchema() {
  const schema = `test_${randomUUID().replaceAll("-", "")}`;
  const pool = testPool();
  onTestFinished(async () => void (await pool.query(`DROP SCHEMA IF EXISTS ${schema} CASCADE`)));
  return schema;
}

/** By kind: opens an empty store. `place` lets another process open the same one. */
export const durableStores = {
  file(options = {}) {
    const dir = tempFolder();
    return { store: fileStore(dir, options), place: { dir, ...options } };
  },
  postgres(options = {}) {
    const schema = testSchema();
    const store = postgresStore(testPool(), { schema, ...options });
    return { store, place: { url: postgresUrl, schema, ...options } };
  },
};

/** Each kind, and whether it must be skipped here. */
export const durableKinds = [
  ["file", false],
  ["postgres", !postgresUrl],
] as const;

/** The log of the only session in a file store. */
export function logFileIn(dir: string) {
  return join(
    dir,
    readdirSync(dir, { recursive: true }).find((path) => path.endsWith("log.jsonl")),
  );
}
