import { harnessInput, type InputQueued, type RunScope, reminderBlock } from "@halyard/core";

/** Words for the model's next request. */
export function queued(run: RunScope, text: string, needsReply = false): InputQueued {
  return harnessInput(run.deps.newId(), [reminderBlock(text)], needsReply);
}
