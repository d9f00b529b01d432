import type { QueryDeps } from "@halyard/core";
import { ToolRegistry } from "./registry.js";
import { Scheduler } from "./scheduler.js";
import type { AnyTool } from "./tool.js";

/** The tool side of `QueryDeps`, for these tools and for those that extensions add. Throws `invalid_tool`. */
export function toolDeps(
  tools: readonly AnyTool[] | ToolRegistry = [],
): Pick<QueryDeps, "describeTools" | "openTools"> {
  const registry = tools instanceof ToolRegistry ? tools : new ToolRegistry(tools);
  return {
    describeTools: (run) => registry.describe(run),
    openTools: (run) => new Scheduler(registry, run),
  };
}
