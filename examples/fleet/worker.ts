// One worker of the fleet. A real one differs only in its model and its tools.
import { setTimeout as sleep } from "node:timers/promises";
import { DefaultLogger, NativeConnection, Runtime } from "@temporalio/worker";
import { createAgent, defineTool } from "halyard";
import { temporalWorker } from "halyard/temporal";
import { callsTool, says, scriptedModel } from "halyard/testing";
import { address, pool, store } from "./services.js";

const refund = defineTool({
  name: "refund",
  description: "Refunds this session's order",
  inputSchema: { type: "object" },
  async call(_, { sessionId }) {
    await pool.query("INSERT INTO refunds VALUES ($1)", [sessionId]);
    process.send?.("refunding");
    await sleep(1000);
    return "Refunded";
  },
});

const model = scriptedModel(({ request }) => {
  if (request.messages.length === 1) return callsTool("refund");
  const isConfirmed = JSON.stringify(request.messages.at(-1)).includes("Refunded");
  return says(isConfirmed ? "Refunded." : "The refund's outcome is unknown.");
});

Runtime.install({ logger: new DefaultLogger("ERROR") });
const worker = await temporalWorker({
  agent: createAgent({ store, tools: [refund], deps: model.deps }),
  store,
  connection: await NativeConnection.connect({ address }),
  maxConcurrentActivityTaskExecutions: 10,
});
process.send?.("ready");
await worker.run();
