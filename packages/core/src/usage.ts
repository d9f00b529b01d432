import type { ModelFacts } from "./model-facts.js";

/** The four token counts do not overlap. */
export interface Usage {
  readonly inputTokens: number;
  readonly outputTokens: number;
  readonly cacheReadTokens: number;
  readonly cacheWriteTokens: number;
}

export interface Charge {
  readonly usage: Usage;
  /** Zero for a model without prices. */
  readonly costUsd: number;
}

/** Usage as the Messages API reports it. */
export interface WireUsage {
  readonly input_tokens?: number | null;
  readonly output_tokens?: number | null;
  readonly cache_read_input_tokens?: number | null;
  readonly cache_creation_input_tokens?: number | null;
  readonly cache_creation?: { readonly ephemeral_1h_input_tokens?: number } | null;
  readonly server_tool_use?: { readonly web_search_requests?: number } | null;
  readonly iterations?: readonly (WireUsage & { readonly type?: string; readonly model?: string | null })[] | null;
  readonly speed?: string | null;
}

export const NO_CHARGE: Charge = {
  usage: { inputTokens: 0, outputTokens: 0, cacheReadTokens: 0, cacheWriteTokens: 0 },
  costUsd: 0,
};

const WEB_SEARCH_USD = 0.01;

export function addCharges(a: Charge, b: Charge): Charge {
  return {
    usage: {
      inputTokens: a.usage.inputTokens + b.usage.inputTokens,
      outputTokens: a.usage.outputTokens + b.usage.outputTokens,
      cacheReadTokens: a.usage.cacheReadTokens + b.usage.cacheReadTokens,
      cacheWriteTokens: a.usage.cacheWriteTokens + b.usage.cacheWriteTokens,
    },
    costUsd: a.costUsd + b.costUsd,
  };
}

export function totalInputTokens(usage: Usage): number {
  return usage.inputTokens + usage.cacheReadTokens + usage.cacheWriteTokens;
}

/** The price of `usage`, of whose cache writes `hourWriteTokens` were kept for an hour. */
export function priceUsd(usage: Usage, facts: ModelFacts, { hourWriteTokens = 0, isFast = false } = {}): number {
  const { prices, longContext } = facts;
  if (!prices) return 0;
  const perMillion =
    usage.inputTokens * prices.input +
    usage.outputTokens * prices.output +
    usage.cacheReadTokens * (prices.cacheRead ?? prices.input) +
    (usage.cacheWriteTokens - hourWriteTokens) * (prices.cacheWrite5m ?? prices.input * 1.25) +
    hourWriteTokens * (prices.cacheWrite1h ?? prices.input * 2);
  const longFactor = longContext && totalInputTokens(usage) > longContext.aboveTokens ? longContext.priceFactor : 1;
  return (perMillion * longFactor * (isFast ? (facts.fastPriceFactor ?? 1) : 1)) / 1e6;
}

function usageOf(wire: WireUsage, facts: ModelFacts): Usage {
  const cacheReadTokens = wire.cache_read_input_tokens ?? 0;
  const cacheWriteTokens = wire.cache_creation_input_tokens ?? 0;
  const countedTwice = facts.inputIncludesCache ? cacheReadTokens + cacheWriteTokens : 0;
  return {
    inputTokens: Math.max(0, (wire.input_tokens ?? 0) - countedTwice),
    outputTokens: wire.output_tokens ?? 0,
    cacheReadTokens,
    cacheWriteTokens,
  };
}

/** The top-level figures leave out compaction and other models' work, so iterations are priced where given. */
export function chargeFor(wire: WireUsage, model: string, factsOf: (model: string) => ModelFacts): Charge {
  const searches = factsOf(model).prices ? (wire.server_tool_use?.web_search_requests ?? 0) : 0;
  const parts: NonNullable<WireUsage["iterations"]> = wire.iterations?.length ? wire.iterations : [wire];
  let total: Charge = { usage: NO_CHARGE.usage, costUsd: searches * WEB_SEARCH_USD };
  for (const part of parts) {
    const facts = factsOf(part.model ?? model);
    const usage = usageOf(part, facts);
    const hourWriteTokens = part.cache_creation?.ephemeral_1h_input_tokens ?? 0;
    const costUsd = priceUsd(usage, facts, { hourWriteTokens, isFast: wire.speed === "fast" });
    total = addCharges(total, { usage, costUsd });
  }
  return total;
}

/** How much of the window the conversation fills once this reply is part of it. */
export function contextTokensAfter(wire: WireUsage, facts: ModelFacts): number {
  const last = wire.iterations?.findLast(({ type }) => type === "message" || type === "fallback_message");
  const usage = usageOf(last ?? wire, facts);
  return totalInputTokens(usage) + usage.outputTokens;
}
