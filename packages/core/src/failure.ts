export type FailureKind =
  // Waiting can help.
  | "rate_limited"
  | "overloaded"
  | "server_error"
  | "connection_failed"
  | "stream_broken"
  | "stream_stalled"
  // Changing the request can help.
  | "context_overflow"
  | "max_tokens_overflow"
  | "request_too_large"
  | "media_rejected"
  | "stale_thinking"
  | "fast_mode_unavailable"
  // The reply arrived and cannot be used as it is.
  | "output_truncated"
  | "context_window_exceeded"
  | "refusal"
  | "schema_enforcement_failed"
  // Only a person can help.
  | "authentication_failed"
  | "billing_failed"
  | "permission_denied"
  | "model_not_found"
  | "spend_limit_reached"
  | "invalid_request"
  | "invalid_response"
  | "model_failed"
  // The host's own limits.
  | "budget_exhausted"
  | "aborted";

/** Why a model request gave no usable reply. Plain JSON, so that it can be logged. */
export interface Failure {
  readonly kind: FailureKind;
  readonly message: string;
  readonly status?: number;
  /** The provider's own code, or a refusal's category. */
  readonly code?: string;
  readonly requestId?: string;
  readonly retryAfterMs?: number;
  /** When the limit lifts, in epoch milliseconds. */
  readonly resetAt?: number;
  /** Token counts that an overflow named. */
  readonly inputTokens?: number;
  readonly limitTokens?: number;
  /** For a truncated reply under a spending cap: the most output that asking again could pay for. */
  readonly affordableOutputTokens?: number;
  /** The blocks that the provider objected to, such as `messages.3.content.0`. */
  readonly paths?: readonly string[];
}
