import { setTimeout as sleep } from "node:timers/promises";
import { postgresStore } from "halyard/postgres";
import { describe, expect, test, vi } from "vitest";
import { postgresUrl, testPool, testSchema } from "./support/stores.js";

const session = { tenant: "", id: "s" };
const item = (id) => ({ id, entry: { type: "continued", reason: id } });
const until = (isTrue, timeout = 10_000) => vi.waitUntil(isTrue, { timeout, interval: 10 });

test("bad options are named", () => {
  expect(() => postgresStore("postgres://")).toThrow("needs a `Pool`");
  expect(() => postgresStore({ query() {} }, { schema: 'a"; --' })).toThrow("`schema` must be");
});

describe.skipIf(!postgresUrl)("the PostgreSQL store", () => {
  async function listeners(pool, schema) {
    const { rows } = await pool.query("SELECT pid FROM pg_stat_activity WHERE query = $1", [`LISTEN "${schema}"`]);
    return rows.map(({ pid }) => pid);
  }

  test.each(["read\\ committed", "serializable"])("stores that start together migrate once (%s)", async (level) => {
    const schema = testSchema();
    const pool = testPool({ options: `-c default_transaction_isolation=${level}` });
    const posts = Array.from({ length: 8 }, (_, index) =>
      postgresStore(pool, { schema }).post(session, item(`${index}`)),
    );
    expect(await Promise.all(posts)).toEqual(Array(8).fill(true));
    expect((await pool.query(`SELECT version FROM ${schema}.migrations`)).rows).toEqual([{ version: 1 }]);
  });

  test("a schema that is up to date is only read, and one from a later release is refused", async () => {
    const schema = testSchema();
    const pool = testPool();
    await postgresStore(pool, { schema }).post(session, item("a"));
    const readOnly = testPool({ options: "-c default_transaction_read_only=on" });
    expect(await postgresStore(readOnly, { schema }).inbox(session, 0)).toEqual([item("a")]);

    await pool.query(`INSERT INTO ${schema}.migrations VALUES (99)`);
    await expect(postgresStore(pool, { schema }).read(session)).rejects.toMatchObject({ code: "log_too_new" });
  });

  test("a database that was down at first use is tried again", async () => {
    const pool = testPool();
    const query = vi.fn((...request) => pool.query(...request)).mockRejectedValueOnce(new Error("down"));
    const store = postgresStore({ query }, { schema: testSchema() });
    await expect(store.read(session)).rejects.toThrow("down");
    expect(await store.read(session)).toEqual([]);
  });

  test("fifty leases and watches take nothing from the pool, share one connection, and leave nothing", async () => {
    const schema = testSchema();
    const pool = testPool({ max: 1 });
    const store = postgresStore(pool, { schema });
    const keys = Array.from({ length: 50 }, (_, index) => ({ tenant: "", id: `${index}` }));
    const leases = await Promise.all(keys.map((key) => store.acquire(key)));
    const stops = await Promise.all(keys.map((key) => store.watch(key, () => {})));
    await until(async () => (await listeners(pool, schema)).length === 1);
    expect(pool.idleCount).toBe(1);

    for (const stop of stops) stop();
    await Promise.all(leases.map((lease) => lease.release()));
    await until(async () => (await listeners(pool, schema)).length === 0);
    expect((await pool.query(`SELECT FROM ${schema}.sessions`)).rowCount).toBe(0);
  });

  test("notifications wake a watch, and do again after their connection is cut", async () => {
    const schema = testSchema();
    const pool = testPool();
    const store = postgresStore(pool, { schema });
    let calls = 0;
    const stop = await store.watch(session, () => calls++);
    let cutPid;
    for (const round of ["before", "after"]) {
      await until(async () => (await listeners(pool, schema)).some((pid) => pid !== cutPid));
      await sleep(50);
      calls = 0;
      for (let post = 0; post < 20; post++) await store.post(session, item(`${round} ${post}`));
      // Rechecks alone could not make twenty calls in this time.
      await until(() => calls >= 20);
      [cutPid] = await listeners(pool, schema);
      await pool.query("SELECT pg_terminate_backend($1)", [cutPid]);
    }
    stop();
  });
});
