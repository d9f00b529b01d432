import assert from "node:assert/strict";
import { setTimeout as sleep } from "node:timers/promises";
import {
  AWKWARD_JSON,
  assertSameJson,
  type Checks,
  eventually,
  item,
  LEASE_LOST,
  leaseOn,
  note,
  numbered,
  SESSION,
  times,
  write,
} from "./fixtures.js";

export const logChecks: Checks = {
  async "an unknown session is empty"(store) {
    assert.deepEqual(await store.read(SESSION), []);
    assert.deepEqual(await store.inbox(SESSION, 0), []);
    assert.equal(await store.getBlob(SESSION, "blob"), undefined);
    await store.delete(SESSION);
  },

  async "entries come back byte for byte, from lease to lease"(store) {
    const first = await write(store, SESSION, note(AWKWARD_JSON), note("é".repeat(1_500_000)));
    const second = await write(store, SESSION, note("next"));
    assertSameJson(await store.read(SESSION), [...first, ...second]);
  },

  async "any range of entries can be read"(store) {
    const entries = await write(
      store,
      SESSION,
      ...times(300, (index) => note("x".repeat(index % 50 ? index : 40_000))),
    );
    for (const after of [0, 1, 49, 50, 51, 137, 250, 298, 299, 300, 301]) {
      assertSameJson(await store.read(SESSION, { after }), entries.slice(after));
      for (const limit of [0, 1, 7]) {
        assertSameJson(await store.read(SESSION, { after, limit }), entries.slice(after, after + limit));
      }
    }
  },

  async "entries that do not continue the log are refused"(store) {
    const entries = await write(store, SESSION, note(1));
    for (const after of [0, 2]) {
      const lease = await leaseOn(store, SESSION);
      await assert.rejects(lease.append(numbered([note("stray")], after)));
      await lease.release();
    }
    assertSameJson(await store.read(SESSION), entries);
  },

  async "one of many contenders gets the lease"(store) {
    for (let round = 0; round < 5; round++) {
      const leases = (await Promise.all(times(8, () => store.acquire(SESSION)))).filter((lease) => lease !== undefined);
      assert.equal(leases.length, 1);
      assert.equal(await store.acquire(SESSION), undefined);
      await leases[0]?.append(numbered([note(round)], round));
      await leases[0]?.release();
    }
  },

  async "a released lease can neither append nor release its successor"(store) {
    let losses = 0;
    const old = await leaseOn(store, SESSION, () => losses++);
    await old.release();
    const current = await leaseOn(store, SESSION);
    await assert.rejects(old.append(numbered([note("stale")])), LEASE_LOST);
    await old.release();
    assert.equal(await store.acquire(SESSION), undefined);
    await current.release();
    assert.deepEqual(await store.read(SESSION), []);
    assert.equal(losses, 0);
  },

  async "deleting a session voids its lease and tells the writer once"(store) {
    const losses: string[] = [];
    const old = await leaseOn(store, SESSION, ({ code }) => losses.push(code));
    await old.append(numbered([note("old")]));
    await store.delete(SESSION);
    await eventually("the call of `onLost`", () => losses.length > 0);
    const entries = await write(store, SESSION, note("new"));
    await assert.rejects(old.append(numbered([note("stale")], 1)), LEASE_LOST);
    await old.release();
    assertSameJson(await store.read(SESSION), entries);
    assert.deepEqual(losses, ["lease_lost"]);
  },

  async "a writer that has not heard of its loss cannot append, wherever it takes the log to end"(store) {
    for (const after of [1, 2]) {
      await store.delete(SESSION);
      const old = await leaseOn(store, SESSION);
      await old.append(numbered([note("old")]));
      await store.delete(SESSION);
      const entries = await write(store, SESSION, note("new"));
      await assert.rejects(old.append(numbered([note("stale")], after)), LEASE_LOST);
      await old.release();
      assertSameJson(await store.read(SESSION), entries);
    }
  },

  async "a watcher of posts hears of them"(store) {
    await write(store, SESSION, note(1));
    let calls = 0;
    const stop = await store.watch(SESSION, () => calls++, { onlyPosts: true });
    await sleep(30);
    calls = 0;
    await store.post(SESSION, item("a"));
    await eventually("a call after a post", () => calls > 0).finally(stop);
  },

  async "a watcher hears of appends, posts, releases and deletions until it stops"(store) {
    let calls = 0;
    const stop = await store.watch(SESSION, () => calls++);
    const lease = await leaseOn(store, SESSION);
    const changes = {
      "an append": () => lease.append(numbered([note(1)])),
      "a post": () => store.post(SESSION, item("a")),
      "a release": () => lease.release(),
      "a deletion": () => store.delete(SESSION),
    };
    for (const [name, change] of Object.entries(changes)) {
      // Late calls for the last change must not pass for this one.
      await sleep(30);
      calls = 0;
      await change();
      await eventually(`a call after ${name}`, () => calls > 0);
    }
    stop();
    calls = 0;
    await write(store, SESSION, note(1));
    await sleep(30);
    assert.equal(calls, 0);
  },
};
