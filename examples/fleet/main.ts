// Fifty sessions on two workers, one of which is killed in the middle of a refund: npm run fleet
import assert from "node:assert/strict";
import { type ChildProcess, fork } from "node:child_process";
import { Client, Connection } from "@temporalio/client";
import { temporalClient } from "halyard/temporal";
import { address, pool, store } from "./services.js";

function startWorker(): Promise<ChildProcess> {
  const worker = fork(new URL("worker.ts", import.meta.url));
  process.on("exit", () => worker.kill("SIGKILL"));
  return new Promise((resolve, reject) => {
    worker.once("message", () => resolve(worker));
    worker.once("exit", () => reject(new Error("A worker did not start.")));
  });
}

console.log("The model is scripted. The workers, PostgreSQL and Temporal are real.");
await pool.query("CREATE TABLE refunds (order_id text)");
const [doomed] = await Promise.all([startWorker(), startWorker()]);
doomed.once("message", () => {
  doomed.kill("SIGKILL");
  console.log(`Killed worker ${doomed.pid} in the middle of a refund.`);
});

const client = new Client({ connection: await Connection.connect({ address }) });
const fleet = temporalClient({ client, store, heartbeatTimeoutMs: 5000 });
const orders = Array.from({ length: 50 }, (_, at) => `order-${at + 1}`);
const results = await Promise.all(orders.map((id) => fleet.session({ id }).run(`Refund ${id}`)));

const { rows } = await pool.query<{ order_id: string }>("SELECT order_id FROM refunds");
const refunded = new Set(rows.map((row) => row.order_id));
const completed = results.filter(({ status }) => status === "completed");
const confirmed = results.filter(({ text }) => text === "Refunded.");
console.log(`${completed.length} of ${orders.length} sessions finished.`);
console.log(
  `${confirmed.length} refunds were confirmed, and ${results.length - confirmed.length} reported as unknown.`,
);
console.log(`${rows.length - refunded.size} were paid twice.`);

assert(doomed.killed);
assert.equal(completed.length, orders.length);
assert.equal(rows.length, refunded.size);
assert(confirmed.every(({ sessionId }) => refunded.has(sessionId)));
process.exit(0);
