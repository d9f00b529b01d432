import assert from "node:assert/strict";
import type { SessionInfo, SessionKey, SessionPage } from "@halyard/core";
import {
  AWKWARD_NAMES,
  assertSameIds,
  type Checks,
  configured,
  ended,
  item,
  LEASE_LOST,
  leaseOn,
  note,
  numbered,
  SESSION,
  started,
  times,
  write,
} from "./fixtures.js";

const { tenant } = SESSION;
const named = (id: string): SessionKey => ({ tenant, id });

export const sessionChecks: Checks = {
  async "tenants, ids and collections are any text, and never mix"(store) {
    const keys = [
      ...AWKWARD_NAMES.flatMap((name) => [{ tenant: name, id: "id" }, named(name)]),
      ...[
        { tenant: "x:y", id: "z" },
        { tenant: "x", id: "y:z" },
      ],
    ];
    for (const [index, key] of keys.entries()) {
      await write(store, key, note(index));
      await store.post(key, item("item", index));
      await store.putBlob(key, "blob", `${index}`);
      await store.putRecord(key.tenant, key.id, { key: "key", value: index, version: 1 });
    }
    assertSameIds((await store.list({ tenant })).sessions, AWKWARD_NAMES);
    for (const [index, key] of keys.entries()) {
      assert.deepEqual(await store.read(key), numbered([note(index)]));
      assert.deepEqual(await store.inbox(key, 0), [item("item", index)]);
      assert.equal(await store.getBlob(key, "blob"), `${index}`);
      assert.deepEqual(await store.listRecords(key.tenant, key.id), [{ key: "key", value: index, version: 1 }]);
      const { sessions } = await store.list({ tenant: key.tenant });
      assert(sessions.some(({ id }) => id === key.id) && sessions.every((info) => info.tenant === key.tenant));
      await store.delete(key);
      await store.deleteRecords(key.tenant, key.id);
    }
  },

  async "a session is listed from its first entry on, as its log has it"(store) {
    const listed = async () =>
      (await store.list({ tenant })).sessions.map(({ status, createdAt, updatedAt }) => [status, createdAt, updatedAt]);
    await store.post(SESSION, item("early"));
    await store.putBlob(SESSION, "blob", "early");
    await write(store, SESSION);
    assert.deepEqual(await listed(), []);
    assert.equal(await store.getBlob(SESSION, "blob"), "early");
    assert.equal((await store.inbox(SESSION, 0)).length, 1);
    const [first] = await write(store, SESSION, configured());
    assert.deepEqual(await listed(), [["idle", first?.at, first?.at]]);
    for (const [status, draft] of [
      ["running", started],
      ["paused", ended("paused")],
      ["running", { type: "run_resumed", runId: "run" }],
      ["completed", ended("completed")],
    ] as const) {
      const entries = await write(store, SESSION, draft, note("x".repeat(50_000)), note("last"));
      assert.deepEqual(await listed(), [[status, first?.at, entries.at(-1)?.at]]);
    }
  },

  async "pages cover every session once, even as sessions are deleted"(store) {
    const ids = times(25, (index) => `session ${index}`);
    for (const [index, id] of ids.entries())
      await write(store, named(id), started, ended(index % 5 ? "completed" : "paused"));
    const paused = ids.filter((_, index) => index % 5 === 0);
    assertSameIds((await store.list({ tenant, status: "paused" })).sessions, paused);
    await assert.rejects(store.list({ tenant, limit: 0 }), { code: "invalid_option" });
    const seen: SessionInfo[] = [];
    let page: SessionPage | undefined;
    do {
      page = await store.list({ tenant, limit: 4, cursor: page?.cursor });
      assert.equal(page.sessions.length, Math.min(4, ids.length - seen.length));
      seen.push(...page.sessions);
      for (const session of page.sessions.slice(2)) await store.delete(session);
    } while (page.cursor !== undefined);
    assertSameIds(seen, ids);
  },

  async "children are listed under their parent, and deleted with it"(store) {
    const family = { parent: undefined, child: "parent", grandchild: "child", other: undefined };
    for (const [id, parentId] of Object.entries(family)) {
      await write(store, named(id), note("early"), configured(parentId));
      await store.post(named(id), item("item"));
      await store.putBlob(named(id), "blob", "text");
    }
    await write(store, { tenant: "elsewhere", id: "child" }, configured("parent"));
    assertSameIds((await store.list({ tenant })).sessions, ["parent", "other"]);
    const { sessions } = await store.list({ tenant, parentId: "parent" });
    assert.deepEqual(
      sessions.map(({ id, parentId }) => [id, parentId]),
      [["child", "parent"]],
    );

    const lease = await leaseOn(store, named("grandchild"));
    await store.delete(named("parent"));
    await assert.rejects(lease.append(numbered([note("stale")], 2)), LEASE_LOST);
    await lease.release();
    for (const id of ["parent", "child", "grandchild"]) {
      assert.deepEqual(await store.read(named(id)), []);
      assert.equal(await store.getBlob(named(id), "blob"), undefined);
      assert.deepEqual(await store.inbox(named(id), 0), []);
      assert.equal(await store.post(named(id), item("item")), true);
    }
    assertSameIds((await store.list({ tenant })).sessions, ["other"]);
    assert.equal((await store.read({ tenant: "elsewhere", id: "child" })).length, 1);
  },

  async "an id that was once a child's is not deleted with the old parent"(store) {
    await write(store, named("parent"), configured());
    await write(store, named("child"), configured("parent"));
    await store.delete(named("child"));
    await write(store, named("child"), configured());
    await store.delete(named("parent"));
    assertSameIds((await store.list({ tenant })).sessions, ["child"]);
  },

  async "a running session without a writer is abandoned"(store) {
    await write(store, named("left"), configured(), started);
    await write(store, named("child"), configured("left"), started);
    await write(store, named("paused"), configured(), started, ended("paused"));
    await write(store, { tenant: "", id: "foreign" }, configured(), started);
    const lease = await leaseOn(store, named("live"));
    await lease.append(numbered([configured(), started]));
    assertSameIds(await store.abandoned({ tenant }), ["left", "child"]);
    assertSameIds(await store.abandoned({ tenant: "" }), ["foreign"]);
    assertSameIds(await store.abandoned(), ["left", "child", "foreign"]);
    await lease.release();
  },
};
