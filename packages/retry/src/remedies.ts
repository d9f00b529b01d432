import type { Failure, ModelRequest, RequestSettings, RunScope, Transition, ViewEdit } from "@halyard/core";
import { applyEdit, isThinking, warning } from "@halyard/core";
import { isFast, type Retrying } from "./attempts.js";
import { MINUTE_MS } from "./policy.js";

export const FIT_REASON = "max_output_tokens_fit";
export const FAST_COOLDOWN_REASON = "fast_mode_cooldown";
export const FAST_UNAVAILABLE_REASON = "fast_mode_unavailable";

const FAST_COOLDOWN_MINUTES = 30;
const FIT_MARGIN_TOKENS = 1000;
const MIN_FITTED_OUTPUT_TOKENS = 3000;

/** A change that may let a failed request through. */
export type Remedy = { readonly reason: string } & (
  | { readonly settings: Partial<RequestSettings>; readonly edit?: undefined }
  | { readonly edit: ViewEdit }
);

/** Finds the remedy for a failure that retrying has given up on, and tells the host and other sessions what it means. */
export function chooseRemedy(
  failure: Failure,
  request: ModelRequest,
  run: RunScope,
  agent: Retrying,
): Remedy | undefined {
  const { model } = request;
  const slowDown = (reason: string, forMs: number, what: string): Remedy | undefined => {
    if (!isFast(request, run)) return undefined;
    const message = `Fast mode on ${model} is ${what}: ${failure.message}`;
    agent.limits.slowDown(model, { reason, message, until: run.deps.clock.now() + forMs });
    run.emit(warning(reason, message));
    return { reason, settings: { speed: "standard" } };
  };

  switch (failure.kind) {
    case "overloaded": {
      const { fallbackModel = model } = agent;
      if (fallbackModel === model) return undefined;
      run.emit(warning("model_fallback", `${model} is overloaded, so ${fallbackModel} takes over.`));
      return { reason: "model_fallback", settings: { model: fallbackModel } };
    }
    case "rate_limited":
      return slowDown(
        FAST_COOLDOWN_REASON,
        FAST_COOLDOWN_MINUTES * MINUTE_MS,
        `off for ${FAST_COOLDOWN_MINUTES} minutes`,
      );
    case "fast_mode_unavailable":
      return slowDown(FAST_UNAVAILABLE_REASON, Infinity, "turned off");
    case "max_tokens_overflow": {
      const maxOutputTokens = fittedOutputTokens(failure, request);
      return maxOutputTokens === undefined ? undefined : { reason: FIT_REASON, settings: { maxOutputTokens } };
    }
    case "stale_thinking": {
      const from = firstStaleMessage(failure, request);
      return from < 0 ? undefined : { reason: "stale_thinking_dropped", edit: { type: "drop_thinking", from } };
    }
    default:
      return undefined;
  }
}

/** For the conversation: logged, so that the change holds after a restart. */
export function asTransition(remedy: Remedy): Transition {
  const { reason } = remedy;
  if (!remedy.edit) return { reason, append: [{ type: "settings_changed", settings: remedy.settings, reason }] };
  return {
    reason,
    append: [{ type: "compacted", level: "drop_thinking", trigger: "stale_thinking", edits: [remedy.edit] }],
  };
}

/** For a side request, which leaves nothing in the conversation. */
export function remedied(request: ModelRequest, remedy: Remedy, run: RunScope): ModelRequest {
  if (remedy.edit) return { ...request, messages: applyEdit(request.messages, remedy.edit) };
  const { model = request.model, maxOutputTokens = request.maxOutputTokens } = remedy.settings;
  const ceiling = run.deps.modelFacts(model).maxOutputTokens;
  return { ...request, ...remedy.settings, model, maxOutputTokens: Math.min(maxOutputTokens, ceiling) };
}

/** The lower output limit that fits beside the input, unless too little is left to be of use. */
export function fittedOutputTokens(
  { limitTokens = 0, inputTokens = 0 }: Failure,
  request: ModelRequest,
): number | undefined {
  const roomTokens = limitTokens - inputTokens - FIT_MARGIN_TOKENS;
  return roomTokens >= MIN_FITTED_OUTPUT_TOKENS && roomTokens < request.maxOutputTokens ? roomTokens : undefined;
}

/** The API counts neighbours of one role as one message. Where its index may be off, all thinking goes. */
function firstStaleMessage({ paths }: Failure, { messages }: ModelRequest): number {
  const named = Number(paths?.[0]?.split(".")[1]);
  const alternates = messages.every(({ role }, index) => role !== messages[index - 1]?.role);
  if (alternates && messages[named]?.content.some(isThinking)) return named;
  return messages.findIndex(({ content }) => content.some(isThinking));
}
