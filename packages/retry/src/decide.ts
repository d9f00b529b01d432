import type { Failure } from "@halyard/core";
import { HOUR_MS, MINUTE_MS, type RetryPolicy } from "./policy.js";

/** What the failed tries of one request have come to. */
export interface RetryState {
  readonly failures: number;
  /** Those of `failures` that `persistent` keeps from counting against `maxAttempts`. */
  readonly excused: number;
  readonly waitedMs: number;
  /** A broken connection does not end the row, since it says nothing of the server's load. */
  readonly overloadsInARow: number;
  readonly brokenStreams: number;
  readonly schemaFailures: number;
  readonly hasRefreshedCredentials: boolean;
  /** Whether the next try is streamed. */
  readonly streams: boolean;
}

export const FIRST_TRY: RetryState = {
  failures: 0,
  excused: 0,
  waitedMs: 0,
  overloadsInARow: 0,
  brokenStreams: 0,
  schemaFailures: 0,
  hasRefreshedCredentials: false,
  streams: true,
};

export interface FailedTry {
  readonly failure: Failure;
  /** Epoch milliseconds. */
  readonly now: number;
  /** In [0, 1), for jitter. */
  readonly random: number;
  /** Whether any of the reply had arrived. */
  readonly hasStarted?: boolean | undefined;
  readonly isBackground?: boolean | undefined;
  readonly isFast?: boolean | undefined;
  readonly hasFallback?: boolean | undefined;
}

export type RetryDecision =
  | { readonly action: "retry"; readonly delayMs: number; readonly state: RetryState }
  /** Sending the same request again is over. Changing it may still help. */
  | { readonly action: "stop"; readonly failure: Failure };

const MAX_BACKOFF_MS = 32_000;
const PERSISTENT_MAX_BACKOFF_MS = 5 * MINUTE_MS;
const PERSISTENT_MAX_TOTAL_MS = 24 * HOUR_MS;
const JITTER = 0.25;
const OVERLOADS_BEFORE_FALLBACK = 3;
const BROKEN_STREAMS_BEFORE_UNSTREAMED = 2;
const MAX_SCHEMA_FAILURES = 3;
const MAX_BACKGROUND_ATTEMPTS = 2;
/** A longer wait costs more than fast mode saves. A shorter one is worth it, since a change of speed forfeits the cache. */
const MAX_FAST_WAIT_MS = 20_000;

/** The whole retry policy, as a pure function. */
export function decideRetry(before: RetryState, tried: FailedTry, policy: RetryPolicy): RetryDecision {
  const failure = withResetTime(tried.failure, tried.now);
  const isLoad = failure.kind === "rate_limited" || failure.kind === "overloaded";
  const isExcused = isLoad && policy.persistent;
  const state = counted(before, tried, isExcused);
  const stop = (note = ""): RetryDecision => ({ action: "stop", failure: noted(failure, note) });
  const retry = (delayMs: number): RetryDecision => {
    const maxAttempts = Math.min(policy.maxAttempts, tried.isBackground ? MAX_BACKGROUND_ATTEMPTS : Infinity);
    const waitedMs = state.waitedMs + delayMs;
    const isSpent = isExcused ? waitedMs > PERSISTENT_MAX_TOTAL_MS : state.failures - state.excused >= maxAttempts;
    if (!isSpent) return { action: "retry", delayMs, state: { ...state, waitedMs } };
    return stop(state.failures > 1 ? `Gave up after ${state.failures} attempts.` : "");
  };

  switch (failure.kind) {
    case "rate_limited":
    case "overloaded":
    case "server_error": {
      if (tried.isBackground) return stop();
      if (tried.hasFallback && state.overloadsInARow >= OVERLOADS_BEFORE_FALLBACK) return stop();
      const askedMs = Math.max(0, (failure.resetAt ?? 0) - tried.now);
      if (askedMs > policy.maxWaitMs) return stop(resetNote(failure));
      // A server that keeps asking for short waits must not be hammered for a day.
      const isBelieved = askedMs > 0 && state.failures < policy.maxAttempts;
      const delayMs = isBelieved ? askedMs : Math.max(askedMs, backoffMs(before, tried, policy, isExcused));
      return tried.isFast && failure.kind === "rate_limited" && delayMs >= MAX_FAST_WAIT_MS ? stop() : retry(delayMs);
    }
    case "connection_failed":
    case "stream_broken":
    case "stream_stalled":
      return retry(backoffMs(before, tried, policy, false));
    case "authentication_failed":
      // The adapter asks for credentials anew with each request.
      return before.hasRefreshedCredentials ? stop() : retry(0);
    case "schema_enforcement_failed":
      return state.schemaFailures >= MAX_SCHEMA_FAILURES ? stop() : retry(0);
    case "spend_limit_reached":
      return stop(resetNote(failure));
    default:
      return stop();
  }
}

function counted(state: RetryState, { failure: { kind }, hasStarted }: FailedTry, isExcused: boolean): RetryState {
  const isTransport = kind === "connection_failed" || kind === "stream_broken" || kind === "stream_stalled";
  const isBrokenStream = state.streams && isTransport && (kind !== "connection_failed" || hasStarted === true);
  const brokenStreams = state.brokenStreams + Number(isBrokenStream);
  return {
    ...state,
    failures: state.failures + 1,
    excused: state.excused + Number(isExcused),
    overloadsInARow: kind === "overloaded" ? state.overloadsInARow + 1 : isTransport ? state.overloadsInARow : 0,
    brokenStreams,
    schemaFailures: state.schemaFailures + Number(kind === "schema_enforcement_failed"),
    hasRefreshedCredentials: state.hasRefreshedCredentials || kind === "authentication_failed",
    // Some networks cut a connection that stays quiet, so an unstreamed try that breaks is followed by a streamed one.
    streams: isTransport ? !state.streams || brokenStreams < BROKEN_STREAMS_BEFORE_UNSTREAMED : state.streams,
  };
}

function backoffMs({ failures }: RetryState, { random }: FailedTry, policy: RetryPolicy, isPatient: boolean): number {
  // Never zero, so that a persistent request uses up its day.
  const doubled = Math.max(1, policy.baseDelayMs) * 2 ** failures;
  const jitter = 1 + JITTER * random;
  if (!isPatient) return Math.round(Math.min(doubled, MAX_BACKOFF_MS) * jitter);
  return Math.round(Math.min(doubled, PERSISTENT_MAX_BACKOFF_MS / (1 + JITTER)) * jitter);
}

function withResetTime(failure: Failure, now: number): Failure {
  return failure.retryAfterMs === undefined ? failure : { ...failure, resetAt: now + failure.retryAfterMs };
}

function resetNote({ resetAt = Number.NaN }: Failure): string {
  const time = new Date(resetAt).toJSON() as string | null;
  return time ? `The limit resets at ${time}.` : "";
}

function noted(failure: Failure, note: string): Failure {
  return note ? { ...failure, message: `${failure.message.replace(/\.?$/, ".")} ${note}` } : failure;
}
