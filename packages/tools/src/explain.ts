import type { JsonObject, RunScope } from "@halyard/core";
import { judge } from "./authorization.js";
import { PendingCall } from "./pending-call.js";
import type { Verdict } from "./points.js";
import type { ToolRegistry } from "./registry.js";
import type { Tool } from "./tool.js";
import { withInput } from "./validation.js";

/** The verdict that rules and mode would give a call. Nothing is run, logged or asked, and no hook fires. */
export async function explainCall(
  tool: Tool,
  input: JsonObject,
  registry: ToolRegistry,
  run: RunScope,
): Promise<Verdict> {
  const pending = new PendingCall({ type: "tool_use", id: "explained", name: tool.name, input }, run);
  const call = await withInput(pending, tool, input, registry);
  return "problem" in call ? { behavior: "deny", reason: call.problem, source: "schema" } : judge(call, [], run);
}
