import type { RetryOptions as RetrySettings } from "@halyard/retry";
import type { Feature } from "../feature.js";
import { idOf, type ModelChoice, modelChoice } from "../model-routing.js";
import { amount, boolean, type Checks, count, positiveNumber, shape } from "../option-checks.js";

export interface RetryOptions {
  /** How failed requests are tried again. `{ maxAttempts: 1 }` sends each only once. */
  readonly retry?: RetrySettings | undefined;
  /** Takes over for the rest of a run after three overloads in a row. */
  readonly fallbackModel?: ModelChoice | undefined;
}

export const retry: Feature<RetryOptions> = {
  checks: {
    retry: shape({
      maxAttempts: count,
      baseDelayMs: amount,
      maxWaitMs: amount,
      idleTimeoutMs: positiveNumber,
      progressTimeoutMs: positiveNumber,
      persistent: boolean,
    } satisfies Checks<RetrySettings>),
    fallbackModel: modelChoice,
  },
  async extensions({ options }) {
    const loaded = await import("@halyard/retry");
    return [loaded.retry({ ...options.retry, fallbackModel: options.fallbackModel && idOf(options.fallbackModel) })];
  },
};
