export interface RetryOptions {
  /** Tries of one request, the first included. Default: 10. */
  readonly maxAttempts?: number | undefined;
  /** The first wait. It doubles with each try, up to 32 s. Default: 500. */
  readonly baseDelayMs?: number | undefined;
  /** A server that asks for a longer wait fails the request at once. Default: 5 minutes, or 6 hours if `persistent`. */
  readonly maxWaitMs?: number | undefined;
  /** How long a stream may send nothing at all. Default: 90,000. */
  readonly idleTimeoutMs?: number | undefined;
  /** How long a stream may send only pings, and an unstreamed reply may take. Default: 10 × `idleTimeoutMs`. */
  readonly progressTimeoutMs?: number | undefined;
  /** Outlasts rate limits and overloads for up to a day, whatever `maxAttempts` is. For unattended runs. */
  readonly persistent?: boolean | undefined;
}

export type RetryPolicy = { readonly [Name in keyof RetryOptions]-?: NonNullable<RetryOptions[Name]> };

export const MINUTE_MS = 60_000;
export const HOUR_MS = 60 * MINUTE_MS;

export function retryPolicy({
  maxAttempts = 10,
  baseDelayMs = 500,
  persistent = false,
  maxWaitMs = persistent ? 6 * HOUR_MS : 5 * MINUTE_MS,
  idleTimeoutMs = 90_000,
  progressTimeoutMs = 10 * idleTimeoutMs,
}: RetryOptions = {}): RetryPolicy {
  return { maxAttempts, baseDelayMs, maxWaitMs, idleTimeoutMs, progressTimeoutMs, persistent };
}
