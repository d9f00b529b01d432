import { currentRequest, type RecoverInput, type RunScope, reminder, type Transition } from "@halyard/core";
import { ESCALATE_REASON, recoveryState } from "./recovery-state.js";

const MAX_CONTINUATIONS = 3;

const GO_ON =
  "Your reply reached the output limit and was cut off. Go on from the exact point where it ends, " +
  "with no apology and no recap. A tool call that was cut off did not run: make it again, in smaller parts.";

/** First asks again with all the room that the model has. After that, keeps what came and asks for the rest. */
export function recoverTruncation(input: RecoverInput, run: RunScope): Transition | undefined {
  const { cutOffRepliesInARow } = run.view.state(recoveryState);
  const maxOutputTokens = run.deps.modelFacts(input.request.model).maxOutputTokens;
  if (cutOffRepliesInARow === 0 && mayEscalateTo(maxOutputTokens, input, run)) {
    const reason = ESCALATE_REASON;
    return { reason, append: [{ type: "settings_changed", settings: { maxOutputTokens }, reason }] };
  }
  if (cutOffRepliesInARow >= MAX_CONTINUATIONS) return undefined;
  return { reason: "max_output_tokens_recovery", keepReply: true, append: [reminder(GO_ON)] };
}

/** Only the default limit is raised: any other is somebody's choice. */
function mayEscalateTo(ceiling: number, { failure, request }: RecoverInput, run: RunScope): boolean {
  const isChosen =
    (run.view.run?.settings.maxOutputTokens ?? run.settings.maxOutputTokens) !== undefined ||
    request.maxOutputTokens !== currentRequest(run).maxOutputTokens;
  return !isChosen && request.maxOutputTokens < ceiling && ceiling <= (failure.affordableOutputTokens ?? Infinity);
}
