import { type InputQueued, type RunScope, reminderBlock } from "@halyard/core";

/** Words for the model's next request. */
export function queued(run: RunScope, text: string, needsReply = false): InputQueued {
  return {
    type: "input_queued",
    inputId: run.deps.newId(),
    origin: "harness",
    content: [reminderBlock(text)],
    needsReply,
  };
}
