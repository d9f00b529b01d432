import { type CallModel, createAgent } from "halyard";
import { testTool } from "halyard/testing";
import { expect, test, vi } from "vitest";
import { type Payments, refundTool } from "./refund-tool.js";

const context = { customerId: "C-42" };

test("a small refund is paid without asking, and the model sees the receipt", async () => {
  const payments: Payments = { refund: vi.fn(async () => "R-1") };
  const callModel = vi
    .fn<CallModel>()
    .mockReturnValueOnce({ content: [{ type: "tool_use", id: "1", name: "refund", input: { orderId: "A7", usd: 5 } }] })
    .mockReturnValueOnce({ content: "Refunded." });
  const agent = createAgent({ tools: [refundTool(payments)], deps: { callModel } });

  const result = await agent.session({ context }).run("Refund $5 on A7");

  expect(result).toMatchObject({ status: "completed", text: "Refunded." });
  expect(payments.refund).toHaveBeenCalledExactlyOnceWith(expect.objectContaining({ customerId: "C-42", usd: 5 }));
  expect(callModel.mock.lastCall?.[0].messages.at(-1)?.content).toMatchObject([{ content: '{"receipt":"R-1"}' }]);
});

test("a large refund asks, and a negative one is refused", async () => {
  const refund = refundTool({ refund: async () => "R-2" });

  expect(await testTool(refund, { orderId: "A7", usd: 80 }, { context })).toMatchObject({
    asked: true,
    isError: false,
  });
  expect(await testTool(refund, { orderId: "A7", usd: -1 }, { context })).toMatchObject({ isError: true });
});
