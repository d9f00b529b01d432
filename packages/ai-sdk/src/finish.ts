import { ModelError, type StopReason, type StreamEvent, type WireUsage } from "@halyard/core";
import type { Finish } from "./specification.js";

const STOP_REASONS: Readonly<Record<string, StopReason>> = { length: "max_tokens", "content-filter": "refusal" };
/** The provider's own reasons that say more than the unified one. */
const RAW_REASONS: readonly StopReason[] = [
  "stop_sequence",
  "pause_turn",
  "model_context_window_exceeded",
  "schema_enforcement_failed",
];

/** The end of a reply. Where no stop reason is given, it follows from whether the reply has calls. */
export function* finishEvents({ finishReason: { unified, raw }, usage }: Finish): Iterable<StreamEvent> {
  const stop_reason = RAW_REASONS.find((reason) => reason === raw) ?? STOP_REASONS[unified] ?? null;
  yield { type: "message_delta", delta: { stop_reason }, usage: wireUsage(usage) };
  if (unified === "error" && !stop_reason) {
    throw new ModelError({
      kind: "server_error",
      message: `The provider failed to finish the reply (${raw ?? "error"}).`,
    });
  }
  // Providers also report a finish, with neither a reason nor usage, when the connection closes halfway.
  const isCutShort = unified === "interrupted" || (unified === "other" && !raw && !usage.outputTokens.total);
  if (!isCutShort) yield { type: "message_stop" };
}

/** Counts that do not overlap, whichever of them the provider gives. */
function wireUsage({ inputTokens, outputTokens, raw = {} }: Finish["usage"]): WireUsage {
  const { total, noCache = 0, cacheRead = 0, cacheWrite = 0 } = inputTokens;
  // Anthropic's prices also depend on these.
  const { cache_creation = null, speed = null } = raw as WireUsage;
  return {
    input_tokens: total === undefined ? noCache : Math.max(0, total - cacheRead - cacheWrite),
    cache_read_input_tokens: cacheRead,
    cache_creation_input_tokens: cacheWrite,
    output_tokens: outputTokens.total ?? (outputTokens.text ?? 0) + (outputTokens.reasoning ?? 0),
    cache_creation,
    speed,
  };
}
