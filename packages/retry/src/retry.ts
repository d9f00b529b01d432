import type { Extension, ModelRequest, PrepareAnswer, RunScope, Sample, Sampled, SettingsChanged } from "@halyard/core";
import { aroundModel, on, prepare, recover, warning } from "@halyard/core";
import { attemptRepeatedly, type Next, type Retrying, withFailure } from "./attempts.js";
import { type RetryOptions, retryPolicy } from "./policy.js";
import { recoveryState } from "./recovery-state.js";
import { asTransition, chooseRemedy, fittedOutputTokens, remedied } from "./remedies.js";
import { SharedLimits } from "./shared-limits.js";
import { recoverTruncation } from "./truncation.js";

/** Each remedy removes its own cause, so only a server that contradicts itself gets this far. */
const MAX_REMEDIES = 10;

/**
 * Retries what waiting can cure, and changes the request where that can help. The sessions that one
 * such extension serves share what they learn about rate limits.
 */
export function retry(options: RetryOptions & { readonly fallbackModel?: string | undefined } = {}): Extension {
  const { fallbackModel } = options;
  const agent: Retrying = { policy: retryPolicy(options), fallbackModel, limits: new SharedLimits() };
  return {
    name: "retry",
    projections: [recoveryState],
    handlers: [
      on(prepare, ({ request }, run) => settlePassingChanges(request, run, agent)),
      on(aroundModel, (sample, next, run) => (sample.purpose === "turn" ? send : sendAside)(sample, next, run, agent)),
      on(recover, (input, run) => {
        if (input.failure.kind === "output_truncated") return recoverTruncation(input, run);
        if (run.view.state(recoveryState).transitionsSinceReply >= MAX_REMEDIES) return undefined;
        const remedy = chooseRemedy(input.failure, input.request, run, agent);
        return remedy && asTransition(remedy);
      }),
    ],
  };
}

async function send(sample: Sample, next: Next, run: RunScope, agent: Retrying): Promise<Sampled> {
  const sampled = await attemptRepeatedly(sample, next, run, agent);
  const { failure } = sampled;
  if (failure?.kind !== "max_tokens_overflow" || fittedOutputTokens(failure, sample.request)) return sampled;
  return withFailure(sampled, { ...failure, kind: "context_overflow" });
}

/** A side request never reaches `recover`, so its remedies are applied here. */
async function sendAside(sample: Sample, next: Next, run: RunScope, agent: Retrying): Promise<Sampled> {
  let { request } = sample;
  if (agent.limits.slowdown(request.model, run.deps.clock.now())) request = { ...request, speed: "standard" };
  for (let remedies = 0; ; remedies++) {
    const sampled = await send({ ...sample, request }, next, run, agent);
    if (!sampled.failure || sample.isBackground || remedies === MAX_REMEDIES) return sampled;
    const remedy = chooseRemedy(sampled.failure, request, run, agent);
    if (!remedy) return sampled;
    request = remedied(request, remedy, run);
  }
}

/** Takes back an output limit that was for one reply, and keeps the run's speed in step with the agent's. */
function settlePassingChanges(request: ModelRequest, run: RunScope, { limits }: Retrying): PrepareAnswer | undefined {
  const { passingLimit, isSlowedDown, standing } = run.view.state(recoveryState);
  if (passingLimit !== "used" && !isSlowedDown && request.speed !== "fast") return undefined;

  const append: SettingsChanged[] = [];
  const change = (reason: string, settings: SettingsChanged["settings"]): void => {
    append.push({ type: "settings_changed", settings, reason });
  };
  if (passingLimit === "used")
    change("max_output_tokens_restored", { maxOutputTokens: standing.maxOutputTokens ?? null });
  const slowdown = limits.slowdown(request.model, run.deps.clock.now());
  if (isSlowedDown && !slowdown) change("fast_mode_restored", { speed: standing.speed ?? null });
  if (slowdown && request.speed === "fast") {
    run.emit(warning(slowdown.reason, slowdown.message));
    change(slowdown.reason, { speed: "standard" });
  }
  return append.length > 0 ? { append } : undefined;
}
