// npx tsx examples/custom-tool.ts
import assert from "node:assert/strict";
import { createAgent } from "halyard";
import { callsTool, says, scriptedModel } from "halyard/testing";
import { refundTool } from "./refund-tool.js";

const refund = refundTool({
  async refund({ customerId, usd }) {
    console.log(`Paying $${usd} to ${customerId}`);
    return "R-1";
  },
});

// Leave out `deps` to run on Claude.
const model = scriptedModel([callsTool("refund", { orderId: "A7", usd: 80 }), says("I refunded $80.")]);
await using agent = createAgent({ systemPrompt: "You handle support.", tools: [refund], deps: model.deps });
const session = agent.session({ context: { customerId: "C-42" } });

const paused = await session.run("Order A7 arrived broken.");
assert.equal(paused.status, "paused");
for (const approval of paused.approvals) {
  console.log(`Approving: ${approval.summary}`);
  await session.respond(approval.id, { behavior: "allow", by: "support lead" });
}

const done = await session.resume();
assert.equal(done.status, "completed");
console.log(done.text);
