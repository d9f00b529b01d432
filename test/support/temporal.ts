import { randomUUID } from "node:crypto";
import { Client, Connection } from "@temporalio/client";
import { onTestFinished } from "vitest";
import { sharedData } from "./index.js";
import { durableStores, postgresUrl } from "./stores.js";

/** `.ci/with-temporal` sets it. Without it the tests that need a server are left out, but never in CI. */
export const temporalAddress = process.env.HALYARD_TEST_TEMPORAL_ADDRESS;
if (!temporalAddress && sharedData && process.env.CI) {
  throw new Error("CI must not skip the Temporal tests. Run them through .ci/with-temporal.");
}

export const hasFleet = Boolean(temporalAddress && postgresUrl);

/** An empty store and a task queue of the test's own. */
export async function testFleet(storeOptions = {}) {
  const { store, place } = durableStores.postgres(storeOptions);
  const connection = await Connection.connect({ address: temporalAddress });
  onTestFinished(() => connection.close());
  const options = { client: new Client({ connection }), store, taskQueue: randomUUID(), heartbeatTimeoutMs: 5000 };
  return { options, place };
}
