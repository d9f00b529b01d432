import type { ToolFinished } from "./entries.js";
import type { ToolUseBlock } from "./messages.js";
import type { View } from "./view.js";

export const OUTCOME_UNKNOWN =
  "Outcome unknown: this call started, but its result was never recorded. " +
  "It may have taken effect in whole or in part. Check before you repeat it.";

export function errorResult(view: View, call: ToolUseBlock, content: string): ToolFinished {
  const { id: toolUseId, name: toolName } = call;
  return { type: "tool_finished", attempt: view.attempt, toolUseId, toolName, content, isError: true, durationMs: 0 };
}

/** A truthful result for each call that has none, so that history stays valid when a run ends early. */
export function closeOpenCalls(view: View, whyNotRun: string): ToolFinished[] {
  return view.openCalls.flatMap((call) => {
    const record = view.call(call.id);
    if (record?.finished) return [];
    return errorResult(view, call, record?.started ? OUTCOME_UNKNOWN : `Not run: ${whyNotRun}`);
  });
}
