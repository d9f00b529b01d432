import { isRecord, type JsonObject, type ToolUseBlock } from "@halyard/core";
import { defineTool } from "./tool.js";

/** The way to a tool that the request does not define. The pipeline sees only the call inside. */
export const callToolTool = defineTool({
  name: "CallTool",
  description: "Calls a tool that is not in your tool list and whose definition you were given as text.",
  inputSchema: {
    type: "object",
    properties: { name: { type: "string" }, input: { type: "object", description: "As the tool's schema asks" } },
    required: ["name"],
  },
  isReadOnly: true,
  alwaysLoad: true,
  call() {
    throw new Error("CallTool cannot call itself. Give the name of the tool that does the work.");
  },
});

/** The call that a block stands for. A malformed dispatch stays as it is, and fails the dispatcher's schema. */
export function dispatched(block: ToolUseBlock): ToolUseBlock {
  if (block.name !== callToolTool.name) return block;
  const { name, input = {} } = block.input;
  const isCall = typeof name === "string" && name !== callToolTool.name && isRecord(input);
  return isCall ? { ...block, name, input: input as JsonObject } : block;
}
