import { type Failure, type FailureKind, isRecord } from "@halyard/core";

type HeaderSource = Pick<Headers, "get">;

export interface ApiErrorResponse {
  /** Missing for an `error` event inside a 200. */
  readonly status?: number | undefined;
  /** The parsed body: `{ error: { type, message, details } }`. */
  readonly body: unknown;
  readonly headers?: HeaderSource | undefined;
  /** What to say if the body says nothing. */
  readonly fallbackMessage?: string | undefined;
}

const STATUS_OF_TYPE: Readonly<Record<string, number>> = {
  invalid_request_error: 400,
  authentication_error: 401,
  billing_error: 402,
  permission_error: 403,
  not_found_error: 404,
  request_too_large: 413,
  rate_limit_error: 429,
  timeout_error: 504,
  overloaded_error: 529,
};

const KIND_OF_STATUS: Readonly<Record<number, FailureKind>> = {
  401: "authentication_failed",
  402: "billing_failed",
  403: "permission_denied",
  404: "model_not_found",
  408: "server_error",
  409: "server_error",
  413: "request_too_large",
  429: "rate_limited",
  529: "overloaded",
};

const KIND_OF_CODE: Readonly<Record<string, FailureKind>> = {
  enforced_spend_limit_reached: "spend_limit_reached",
  contract_spend_limit_reached: "spend_limit_reached",
  image_dimensions_too_large: "media_rejected",
  media_processing_failed: "media_rejected",
  media_download_failed: "media_rejected",
};

const FIXES: Readonly<Partial<Record<FailureKind, string>>> = {
  authentication_failed: "Check the key in `anthropic.apiKey` or ANTHROPIC_API_KEY.",
  billing_failed: "Add credit or a payment method to the account.",
  permission_denied: "Use a key that may use this model and feature.",
  model_not_found: "Check the `model` option, and `anthropic.baseURL` if it is set.",
  spend_limit_reached: "Raise the account's spend limit, or wait for it to reset.",
  invalid_request: "Change the option or tool that this names. If the model is new, describe it in `models`.",
};

/** Classifies an API error by its code, then its status. Wording is read only where the API gives no code. */
export function apiFailure({ status, body, headers, fallbackMessage }: ApiErrorResponse): Failure {
  const error = isRecord(body) && isRecord(body.error) ? body.error : {};
  const details = isRecord(error.details) ? error.details : {};
  const code = typeof details.error_code === "string" ? details.error_code : undefined;
  const said = typeof error.message === "string" ? error.message : (fallbackMessage ?? "The API reported an error.");
  const effectiveStatus = status ?? STATUS_OF_TYPE[String(error.type)] ?? 500;

  const worded = effectiveStatus === 400 ? byWording(said) : undefined;
  const isAboutThread = code?.startsWith("thread_");
  const kind =
    (isAboutThread ? "invalid_request" : KIND_OF_CODE[code ?? ""]) ??
    worded?.kind ??
    (deniesFastMode(effectiveStatus, said) ? "fast_mode_unavailable" : undefined) ??
    KIND_OF_STATUS[effectiveStatus] ??
    (effectiveStatus >= 500 ? "server_error" : "invalid_request");
  const fields = {
    ...worded,
    status,
    code,
    requestId: headers?.get("request-id") ?? undefined,
    paths: Array.isArray(details.paths) ? details.paths.map(String) : worded?.paths,
    ...(headers && waitOf(headers)),
  };
  const present = Object.fromEntries(Object.entries(fields).filter(([, value]) => value !== undefined));
  const fix = isAboutThread ? undefined : FIXES[kind];
  return { ...present, kind, message: fix ? `${said.replace(/\.?$/, ".")} ${fix}` : said };
}

function byWording(message: string): Omit<Failure, "message"> | undefined {
  const overflow = /prompt is too long(?:: (\d+) tokens > (\d+))?/i.exec(message);
  if (overflow) return { kind: "context_overflow", ...tokenCounts(overflow) };
  const withOutput = /exceed context limit: (\d+) \+ \d+ > (\d+)/.exec(message);
  if (withOutput) return { kind: "max_tokens_overflow", ...tokenCounts(withOutput) };
  if (message.includes("bound to a different conversation")) {
    return { kind: "stale_thinking", paths: /^messages\.\d+\.content\.\d+/.exec(message)?.slice(0, 1) ?? [] };
  }
  if (message.includes("You have reached your specified")) return { kind: "spend_limit_reached" };
  return undefined;
}

/** An account without fast mode can also be told so by a rate limit of zero, which never lifts. */
function deniesFastMode(status: number, message: string): boolean {
  if (status === 429) return /limit of 0 fast mode/i.test(message);
  return (status === 400 || status === 403) && /fast[ _-]mode|^speed\b|[`"]speed[`"]/i.test(message);
}

function tokenCounts([, input, limit]: RegExpExecArray): Pick<Failure, "inputTokens" | "limitTokens"> {
  return input && limit ? { inputTokens: Number(input), limitTokens: Number(limit) } : {};
}

function waitOf(headers: HeaderSource): Pick<Failure, "retryAfterMs" | "resetAt"> {
  const retryAfter = headers.get("retry-after") ?? "";
  const milliseconds = Number.parseFloat(headers.get("retry-after-ms") ?? "");
  if (milliseconds >= 0) return { retryAfterMs: milliseconds };
  if (/^\s*\d+(\.\d+)?\s*$/.test(retryAfter)) return { retryAfterMs: Number(retryAfter) * 1000 };
  const resetAt = Date.parse(retryAfter);
  return Number.isNaN(resetAt) ? {} : { resetAt };
}
