import { defineTool, type ToolContext } from "halyard";
import { z } from "zod";

export interface Payments {
  refund(request: { customerId: string; orderId: string; usd: number; idempotencyKey: string }): Promise<string>;
}

/** A custom tool: typed input, a typed session context, and a person's approval above $50. */
export function refundTool(payments: Payments) {
  return defineTool({
    name: "refund",
    description: "Refunds part or all of one of this customer's orders.",
    inputSchema: z.object({ orderId: z.string(), usd: z.number().positive() }),
    checkPermissions: ({ usd }) => ({ behavior: usd > 50 ? "ask" : "allow" }),
    renderToolUseMessage: ({ orderId, usd }) => `Refund $${usd} on order ${orderId}`,
    async call({ orderId, usd }, { context, idempotencyKey }: ToolContext<{ customerId: string }>) {
      const receipt = await payments.refund({ customerId: context.customerId, orderId, usd, idempotencyKey });
      return { receipt };
    },
  });
}
