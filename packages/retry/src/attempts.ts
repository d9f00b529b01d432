import type { Failure, ModelRequest, RunScope, Sample, Sampled } from "@halyard/core";
import { currentRequest, deliverQueuedInput, ModelError, NO_CHARGE } from "@halyard/core";
import { decideRetry, FIRST_TRY } from "./decide.js";
import type { RetryPolicy } from "./policy.js";
import type { SharedLimits, Wait } from "./shared-limits.js";
import { Watchdog } from "./watchdog.js";

const HEARTBEAT_INTERVAL_MS = 30_000;

/** What all requests of one agent are retried by. */
export interface Retrying {
  readonly policy: RetryPolicy;
  readonly fallbackModel: string | undefined;
  readonly limits: SharedLimits;
}

export type Next = (sample: Sample) => Promise<Sampled>;

/** Sends one request until it succeeds, or `decideRetry` says stop. */
export async function attemptRepeatedly(sample: Sample, next: Next, run: RunScope, agent: Retrying): Promise<Sampled> {
  const { policy, limits, fallbackModel } = agent;
  const { clock } = run.deps;
  const { signal, isBackground } = sample;
  let { request } = sample;
  let wait = limits.queue(request, clock.now());
  if (wait && isBackground) return { failure: wait.failure, charge: NO_CHARGE };

  for (let state = FIRST_TRY; ; ) {
    if (wait) await waitForTurn(wait, state.failures + 1, sample, run, agent);
    if (signal.aborted) return abortedBy(signal);
    if (wait && sample.purpose === "turn") request = await withQueuedInput(request, run);

    const sent: Sample = { ...sample, request: state.streams ? request : { ...request, stream: false } };
    const watchdog = new Watchdog(sent, policy, run);
    let sampled: Sampled;
    try {
      sampled = await next({ ...sent, signal: watchdog.signal, watcher: watchdog });
    } finally {
      watchdog.close();
    }
    const { failure } = sampled;
    if (!failure || signal.aborted) return sampled;

    const now = clock.now();
    const hasFallback = fallbackModel !== undefined && fallbackModel !== request.model;
    const circumstances = {
      isBackground,
      isFast: isFast(request, run),
      hasFallback,
      hasStarted: watchdog.hasSeenEvent,
    };
    const decision = decideRetry(state, { failure, now, random: run.deps.random(), ...circumstances }, policy);
    if (decision.action === "stop") return withFailure(sampled, decision.failure);
    state = decision.state;
    wait = { failure, delayMs: decision.delayMs };
    if (failure.kind !== "rate_limited") continue;
    limits.noteRateLimit(request, wait, now);
    wait = limits.queue(request, now);
  }
}

/** A wait can be long, and the model must not act before it has heard what a user said meanwhile. */
async function withQueuedInput(request: ModelRequest, run: RunScope): Promise<ModelRequest> {
  if (run.view.queuedInput.size === 0) return request;
  await deliverQueuedInput(run);
  const { messages, resumptionToken } = currentRequest(run);
  return { ...request, messages, resumptionToken };
}

export function isFast({ speed, model }: ModelRequest, run: RunScope): boolean {
  return speed === "fast" && run.deps.modelFacts(model).fastPriceFactor !== undefined;
}

/** Reports another failure for the same attempt, to the host too: a failed run's `cause` carries it. */
export function withFailure(sampled: Sampled, failure: Failure): Sampled {
  if (failure === sampled.failure) return sampled;
  const cause = sampled.cause instanceof ModelError ? sampled.cause.cause : sampled.cause;
  return { ...sampled, failure, cause: new ModelError(failure, cause === undefined ? undefined : { cause }) };
}

/** Waits, and goes on waiting while other sessions find the rate limit still in force. An abort ends it early. */
async function waitForTurn(
  first: Wait,
  attempt: number,
  sample: Sample,
  run: RunScope,
  agent: Retrying,
): Promise<void> {
  const { clock } = run.deps;
  const { request, signal } = sample;
  const { persistent, maxWaitMs } = agent.policy;
  try {
    for (let wait: Wait | undefined = first, waitedMs = 0; wait; ) {
      run.emit({ type: "retry_scheduled", attempt, ...wait });
      const dueAt: number = clock.now() + wait.delayMs;
      let remainingMs = wait.delayMs;
      while (persistent && remainingMs > HEARTBEAT_INTERVAL_MS) {
        await clock.sleep(HEARTBEAT_INTERVAL_MS, signal);
        remainingMs -= HEARTBEAT_INTERVAL_MS;
        run.emit({ type: "heartbeat", remainingMs });
      }
      if (remainingMs > 0) await clock.sleep(remainingMs, signal);
      waitedMs += wait.delayMs;
      // A timer can fire a moment early, which must not look like a limit that still holds.
      wait = waitedMs < maxWaitMs ? agent.limits.queue(request, Math.max(dueAt, clock.now())) : undefined;
    }
  } catch (error) {
    if (!signal.aborted) throw error;
  }
}

function abortedBy({ reason: cause }: AbortSignal): Sampled {
  const failure: Failure =
    cause instanceof ModelError ? cause.failure : { kind: "aborted", message: "The request was aborted." };
  return { failure, cause, charge: NO_CHARGE };
}
