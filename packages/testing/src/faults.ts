import { type ApiError, type ScriptedReply, type Step, says, together } from "./script.js";

interface MidStream {
  /** Streams this first, after a 200, and only then fails. */
  readonly after?: ScriptedReply;
}

function failing(error: ApiError, { after }: MidStream = {}): Step {
  return after ? together(after, { breaksWith: error }) : { error };
}

const invalid = (message: string, details?: ApiError["details"]): Step =>
  failing({ status: 400, type: "invalid_request_error", message, ...(details && { details }) });

/** Steps that fail as the API and the network do. */
export const fault = {
  overloaded: (options?: MidStream): Step =>
    failing({ status: 529, type: "overloaded_error", message: "Overloaded" }, options),
  serverError: (options?: MidStream): Step =>
    failing({ status: 500, type: "api_error", message: "Internal server error" }, options),
  rateLimited: ({ retryAfterMs }: { readonly retryAfterMs?: number } = {}): Step =>
    failing({
      status: 429,
      type: "rate_limit_error",
      message: "Rate limit exceeded",
      headers: retryAfterMs === undefined ? {} : { "retry-after-ms": String(retryAfterMs) },
    }),
  spendLimit: (): Step =>
    failing({
      status: 429,
      type: "rate_limit_error",
      message: "The spend limit has been reached",
      details: { error_code: "enforced_spend_limit_reached" },
    }),
  unauthorized: (): Step => failing({ status: 401, type: "authentication_error", message: "Invalid API key" }),
  promptTooLong: (tokens = 213_462, limit = 200_000): Step =>
    invalid(`prompt is too long: ${tokens} tokens > ${limit} maximum`),
  maxTokensOverflow: (inputTokens: number, limit = 200_000): Step =>
    invalid(`input length and \`max_tokens\` exceed context limit: ${inputTokens} + 64000 > ${limit}`),
  fastModeUnavailable: (): Step => invalid("Fast mode is not enabled for this organization"),
  requestTooLarge: (): Step => failing({ status: 413, type: "request_too_large", message: "Request too large" }),
  mediaRejected: (...paths: readonly string[]): Step =>
    invalid("Could not process image", { error_code: "media_processing_failed", paths }),
  staleThinking: (path = "messages.1.content.0"): Step =>
    invalid(`${path}: Invalid \`signature\` in \`thinking\` block. The block is bound to a different conversation.`),
  /** Any other error response. */
  apiError: failing,

  connectionReset: ({ after }: MidStream = {}): Step =>
    after ? together(after, { breaksWith: "reset" }) : { connection: "reset" },
  /** The stream closes cleanly, without `message_stop`. */
  endsEarly: ({ after }: MidStream = {}): Step => together(after ?? {}, { breaksWith: "early_end" }),
  /** Headers, and then nothing until the client gives up. */
  stalls: ({ after }: MidStream = {}): Step => together(after ?? {}, { breaksWith: "silence" }),
  pingsOnly: ({ after }: MidStream = {}): Step => together(after ?? {}, { breaksWith: "pings" }),

  /** The reply stops at `max_tokens`, in its last block. */
  truncated: (reply: ScriptedReply | string): Step =>
    together(typeof reply === "string" ? says(reply) : reply, { stopReason: "max_tokens" }),
  refusal: ({ after }: MidStream = {}): Step => together(after ?? {}, { stopReason: "refusal" }),
};
