import assert from "node:assert/strict";
import { AWKWARD_JSON, AWKWARD_NAMES, assertSameJson, type Checks, item, SESSION, times } from "./fixtures.js";

export const dataChecks: Checks = {
  async "the inbox keeps its order, and takes each id once"(store) {
    const items = AWKWARD_NAMES.map((id) => item(id, AWKWARD_JSON));
    for (const one of items) assert.equal(await store.post(SESSION, one), true);
    for (const { id } of items) assert.equal(await store.post(SESSION, item(id, "again")), false);
    for (const after of [0, 1, items.length - 1, items.length, items.length + 1]) {
      assertSameJson(await store.inbox(SESSION, after), items.slice(after));
    }
  },

  async "of racing posts, one for each id is taken"(store) {
    const items = times(40, (index) => item(`id ${index % 10}`, index));
    const outcomes = await Promise.all(items.map((one) => store.post(SESSION, one)));
    const taken = items.filter((_, index) => outcomes[index]);
    assert.equal(taken.length, 10);
    assert.deepEqual(new Set(await store.inbox(SESSION, 0)), new Set(taken));
    assert.equal((await store.inbox(SESSION, 9)).length, 1);
  },

  async "a blob is any text under any name, and can be replaced"(store) {
    for (const name of AWKWARD_NAMES) await store.putBlob(SESSION, name, name);
    for (const name of AWKWARD_NAMES) assert.equal(await store.getBlob(SESSION, name), name);
    const large = `\ufeff${"😀\n".repeat(1_000_000)}`;
    await store.putBlob(SESSION, "case", large);
    assert((await store.getBlob(SESSION, "case")) === large, "A large blob should come back whole.");
  },

  async "copied blobs are the copy's own"(store) {
    const copy = { ...SESSION, id: "copy" };
    await store.copyBlobs(SESSION, copy);
    await store.putBlob(SESSION, "blob", "first");
    await store.putBlob(copy, "blob", "overwritten");
    await store.copyBlobs(SESSION, copy);
    await store.putBlob(SESSION, "blob", "second");
    await store.delete(SESSION);
    assert.equal(await store.getBlob(copy, "blob"), "first");
  },

  async "a record is written only at the next version"(store) {
    const put = (version: number) => store.putRecord("acme", "tasks", { key: "a", value: AWKWARD_JSON, version });
    const outcomes = [];
    for (const version of [0, 2, 1, 1, 3, 2, 3, 2, 1]) outcomes.push(await put(version));
    assert.deepEqual(outcomes, [false, false, true, false, false, true, true, false, false]);
    const record = await store.getRecord("acme", "tasks", "a");
    assert.deepEqual([record?.key, record?.version], ["a", 3]);
    assertSameJson(record?.value, AWKWARD_JSON);
  },

  async "of racing writers of a record, one wins"(store) {
    for (let version = 1; version <= 5; version++) {
      const won = await Promise.all(
        times(8, (value) => store.putRecord("acme", "tasks", { key: "a", value, version })),
      );
      assert.equal(won.filter(Boolean).length, 1);
      assert.deepEqual(await store.getRecord("acme", "tasks", "a"), { key: "a", value: won.indexOf(true), version });
    }
  },

  async "writes that race with a deletion come before it or after it"(store) {
    for (let round = 0; round < 20; round++) {
      const record = { key: `key ${round % 2}`, value: round, version: 1 };
      await Promise.all([
        ...times(3, (index) => store.post(SESSION, item(`${round} ${index}`))),
        store.putBlob(SESSION, "blob", "text"),
        store
          .putRecord("acme", "tasks", record)
          .then(() => store.putRecord("acme", "tasks", { ...record, version: 2 })),
        ...times(4, () => store.delete(SESSION)),
        round % 3 ? store.deleteRecord("acme", "tasks", record.key) : store.deleteRecords("acme", "tasks"),
      ]);
      await store.post(SESSION, item(`last ${round}`));
      const items = await store.inbox(SESSION, 0);
      assert.deepEqual(await store.inbox(SESSION, items.length - 1), [item(`last ${round}`)]);
    }
  },

  async "records are listed by key, and deleted singly or by collection"(store) {
    const records = [...AWKWARD_NAMES].sort().map((key) => ({ key, value: null, version: 1 }));
    for (const record of records.toReversed()) await store.putRecord("acme", "tasks", record);
    await store.putRecord("acme", "mail", { key: "a", value: 1, version: 1 });
    assert.deepEqual(await store.listRecords("acme", "tasks"), records);
    await store.deleteRecord("acme", "tasks", "CASE");
    await store.deleteRecord("acme", "tasks", "unknown");
    const others = records.filter(({ key }) => key !== "CASE");
    assert.deepEqual(await store.listRecords("acme", "tasks"), others);
    assert.equal(await store.putRecord("acme", "tasks", { key: "CASE", value: 1, version: 2 }), false);
    assert.equal(await store.putRecord("acme", "tasks", { key: "CASE", value: 1, version: 1 }), true);
    await store.deleteRecords("acme", "tasks");
    await store.deleteRecords("acme", "unknown");
    assert.deepEqual(await store.listRecords("acme", "tasks"), []);
    assert.equal(await store.getRecord("acme", "tasks", "case"), undefined);
    assert.equal(await store.putRecord("acme", "tasks", { key: "case", value: 1, version: 1 }), true);
    assert.equal((await store.listRecords("acme", "mail")).length, 1);
  },
};
