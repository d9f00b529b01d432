import { apiFailure } from "@halyard/anthropic";
import { type Failure, type FailureKind, isRecord, messageOf } from "@halyard/core";

/** The members of the AI SDK's errors, and of those that providers put in a stream. */
interface ProviderError {
  readonly name?: string;
  readonly statusCode?: number;
  readonly responseHeaders?: Record<string, string>;
  readonly responseBody?: string;
  readonly isRetryable?: boolean;
  readonly functionality?: string;
  readonly data?: unknown;
}

const KIND_OF_CODE: Readonly<Record<string, FailureKind>> = {
  context_length_exceeded: "context_overflow",
  exceed_context_size_error: "context_overflow",
  insufficient_quota: "billing_failed",
  rate_limit_exceeded: "rate_limited",
  server_is_overloaded: "overloaded",
  invalid_encrypted_content: "stale_thinking",
  invalid_image: "media_rejected",
  invalid_image_format: "media_rejected",
  invalid_image_url: "media_rejected",
  image_parse_error: "media_rejected",
  content_filter: "refusal",
};

/** Most providers give an overflow no code. */
const OVERFLOW =
  /(?:prompt|input) is too long|maximum (?:context|prompt) length|input token count.{0,40}exceeds|exceeds? the (?:\w+ ){0,2}context (?:window|length|size)/i;
const LIMIT = /(?:context length is|prompt length is|tokens allowed \() ?(\d+)/i;
const INPUT = /(?:resulted in|request contains|token count \() ?(\d+)/i;

/** Classifies what a provider threw or streamed. `undefined` for what is no failure of the provider's. */
export function providerFailure(
  thrown: unknown,
  { hasStarted }: { readonly hasStarted: boolean },
): Failure | undefined {
  const error: ProviderError = isRecord(thrown) ? thrown : {};
  const { name, statusCode, functionality } = error;
  const message = messageOf(thrown);
  if (name === "AI_LoadAPIKeyError") return { kind: "authentication_failed", message };
  if (functionality !== undefined) {
    return { kind: /file|image|media|pdf/i.test(functionality) ? "media_rejected" : "invalid_request", message };
  }
  const isRefused = statusCode !== undefined && statusCode >= 400;
  if (isRefused || (hasStarted && !(thrown instanceof Error))) return reported(error, message);
  if (hasStarted) return { kind: "stream_broken", message: `The reply's stream broke: ${message}` };
  if (error.isRetryable || isLostConnection(thrown)) return { kind: "connection_failed", message };
  return name?.startsWith("AI_") ? { kind: statusCode ? "invalid_response" : "invalid_request", message } : undefined;
}

function isLostConnection(thrown: unknown): boolean {
  if (!(thrown instanceof Error)) return false;
  return (
    /^(?:ECONNRESET|EPIPE|ETIMEDOUT|UND_ERR_)/.test(String((thrown as { code?: unknown }).code)) ||
    isLostConnection(thrown.cause)
  );
}

function reported(error: ProviderError, fallbackMessage: string): Failure {
  const { statusCode: status, responseHeaders } = error;
  const inner = innermost(parsed(error.responseBody) ?? error.data ?? error);
  const message = typeof inner.message === "string" ? inner.message : fallbackMessage;
  const headers = new Headers(responseHeaders);
  // Statuses and Retry-After mean the same everywhere. Paths count the provider's messages, which are not ours.
  const { paths: _, ...general } = apiFailure({ status, headers, body: { error: { ...inner, message } } });
  const code = [inner.code, inner.type].find((value) => typeof value === "string");
  const isOverflow = general.kind === "invalid_request" && OVERFLOW.test(message);
  const kind =
    KIND_OF_CODE[code ?? ""] ?? (isOverflow ? "context_overflow" : status === 503 ? "overloaded" : general.kind);
  const requestId = headers.get("x-request-id");
  // Google names the wait in the body.
  const retryDelay = /"retryDelay":\s*"([\d.]+)s"/.exec(error.responseBody ?? "")?.[1];
  return {
    ...(code && { code }),
    ...(requestId && { requestId }),
    ...(retryDelay && { retryAfterMs: Number(retryDelay) * 1000 }),
    ...(kind === "context_overflow" && tokenCounts(message)),
    ...general,
    kind,
    message,
  };
}

function tokenCounts(message: string): Pick<Failure, "inputTokens" | "limitTokens"> {
  const [input, limit] = [INPUT, LIMIT].map((pattern) => Number(pattern.exec(message)?.[1]));
  return { ...(input && { inputTokens: input }), ...(limit && { limitTokens: limit }) };
}

function innermost(body: unknown): Record<string, unknown> {
  if (!isRecord(body)) return typeof body === "string" ? { message: body } : {};
  const inner = body.error ?? body.response;
  return inner ? innermost(inner) : body;
}

function parsed(body: string | undefined): unknown {
  try {
    return JSON.parse(body ?? "");
  } catch {
    return undefined;
  }
}
