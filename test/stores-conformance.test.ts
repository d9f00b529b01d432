import { memoryStore } from "halyard";
import { postgresStore } from "halyard/postgres";
import { storeConformance } from "halyard/testing";
import { describe, expect, test } from "vitest";
import { durableStores, postgresUrl, testPool, testSchema } from "./support/stores.js";

const leaseMs = 2_000;

function conforms(open) {
  for (const { name, run } of storeConformance()) test(name, () => run(open()));
}

describe("the memory store", () => conforms(memoryStore));
describe("the file store", () => conforms(() => durableStores.file({ leaseMs }).store));

describe.skipIf(!postgresUrl)("the PostgreSQL store", () => {
  conforms(() => durableStores.postgres({ leaseMs }).store);

  describe("on a pool of one connection", () => {
    conforms(() => postgresStore(testPool({ max: 1 }), { schema: testSchema(), leaseMs }));
  });

  describe("where transactions are serializable", () => {
    const options = "-c default_transaction_isolation=serializable";
    conforms(() => postgresStore(testPool({ options }), { schema: testSchema(), leaseMs }));
  });
});

test.each([
  ["ignores the tenant", (store) => ({ abandoned: () => store.abandoned() }), /is abandoned/],
  ["takes a post twice", (store) => ({ post: (key, item) => store.post(key, item).then(() => true) }), /each id once/],
  ["hands a held lease out", (store) => ({ acquire: async (key) => (await store.acquire(key)) ?? {} }), /contenders/],
])("the suite fails a store that %s", async (_, flaw, checkName) => {
  const store = memoryStore();
  const check = storeConformance().find(({ name }) => checkName.test(name));
  await expect(check.run({ ...store, ...flaw(store) })).rejects.toMatchObject({ code: "ERR_ASSERTION" });
});
