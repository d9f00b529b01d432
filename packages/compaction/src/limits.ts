import type { ModelFacts, ModelRequest, RunScope, StateChanged, View } from "@halyard/core";
import type { CompactionOptions } from "./options.js";

const RESERVED_TOKENS = 20_000;
/** The cap is where reading the context from the cache once costs as much as writing this many tokens to it. */
const CAP_WRITE_TOKENS = 5000;
const MIN_CAP_TOKENS = 100_000;
const UNPRICED_CAP_TOKENS = 200_000;
const DEFAULT_TAIL_TOKENS = 12_000;
const STATE_KEY = "compaction";

export const MAX_FAILURES_IN_A_ROW = 3;

export interface Limits {
  readonly windowTokens: number;
  readonly triggerTokens: number;
  readonly tailTokens: number;
}

/** What earlier batches have shown. It is logged, so a restart cannot reset the breaker. */
export type Experience = {
  readonly failures?: number;
  /** The size at which the last batch left the context. */
  readonly settledTokens?: number;
  /** A window that an overflow has shown to be smaller than the model table says. */
  readonly window?: { readonly model: string; readonly tokens: number };
};

export function experienceOf(view: View): Experience {
  return (view.values.get(STATE_KEY) as Experience | undefined) ?? {};
}

export function learned(view: View, change: Experience): StateChanged {
  return { type: "state_changed", state: { [STATE_KEY]: { ...experienceOf(view), ...change } } };
}

export function limitsFor(model: string, options: CompactionOptions, { deps, view }: RunScope): Limits {
  const facts = deps.modelFacts(model);
  const { window } = experienceOf(view);
  const windowTokens = window?.model === model ? Math.min(window.tokens, facts.contextWindow) : facts.contextWindow;
  const roomTokens = Math.max(windowTokens - RESERVED_TOKENS, Math.floor(windowTokens / 2));
  const triggerTokens =
    options.triggerTokens !== undefined && options.triggerTokens < windowTokens
      ? options.triggerTokens
      : Math.min(roomTokens, options.triggerTokens ?? costAwareCap(facts));
  const tailTokens = Math.min(
    options.keepRecentTokens ?? Math.min(DEFAULT_TAIL_TOKENS, triggerTokens / 4),
    triggerTokens * 0.75,
  );
  return { windowTokens, triggerTokens, tailTokens };
}

function costAwareCap({ prices, longContext }: ModelFacts): number {
  const writePrice = prices && (prices.cacheWrite5m ?? prices.input * 1.25);
  const readPrice = prices && (prices.cacheRead ?? prices.input);
  const cap = writePrice && readPrice ? Math.round((CAP_WRITE_TOKENS * writePrice) / readPrice) : UNPRICED_CAP_TOKENS;
  const belowSurcharge = longContext
    ? Math.max(longContext.aboveTokens - RESERVED_TOKENS, longContext.aboveTokens / 2)
    : Infinity;
  return Math.min(Math.max(cap, MIN_CAP_TOKENS), belowSurcharge);
}

export function cacheLifetimeMs({ cacheTtl }: ModelRequest): number {
  return (cacheTtl === "1h" ? 60 : 5) * 60_000;
}

/** Whether the cache that was last used at `usedAt` has expired. */
export function isCold(usedAt: number | undefined, request: ModelRequest, run: RunScope): boolean {
  return usedAt !== undefined && run.deps.clock.now() - usedAt >= cacheLifetimeMs(request);
}
