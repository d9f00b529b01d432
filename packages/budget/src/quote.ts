import type { Message, ModelFacts, ModelRequest, RunScope, Usage } from "@halyard/core";
import { estimateRequestTokens, priceUsd, totalInputTokens } from "@halyard/core";

/** Text that the server has not counted yet may take this many times the estimate: about a token for each byte. */
const WORST_DENSITY = 3.3;
const LIKELY_DENSITY = 1.1;
/** Output is priced at the long-context rate once the likely input comes this near to it. */
const TIER_MARGIN = 1.25;
/** Fewer tokens than this say more about the server's framing than about how it counts. */
const MIN_SAMPLE_TOKENS = 200;
/** For what the server adds by itself: its instructions on tools, and what its own tools bring in. */
const TOOL_PROMPT_TOKENS = 700;
const SERVER_TOOL_TOKENS = 200_000;
/** A minute short of the cache's lifetime. */
const WARM_MS = { "5m": 4 * 60_000, "1h": 59 * 60_000 } as const;

/** What a request will cost, as far as that can be told before it is sent. */
export interface Quote {
  /** With the cache as it was last seen, and new text counted as this server has counted so far. */
  readonly likelyInputUsd: number;
  /** With a cache miss, and new text as dense as text gets. */
  readonly worstInputUsd: number;
  readonly outputTokenUsd: number;
  /** Takes in what the server reported for the request. */
  learn(usage: Usage): void;
}

/** What the server reported of a request, and what it had shown of itself by then. */
interface Measurement {
  readonly cacheKey: readonly unknown[];
  readonly messageCount: number;
  readonly sentAt: number;
  readonly usage: Usage;
  /** The server's tokens for each estimated one, at their densest so far. */
  readonly density: number;
  readonly hasCacheFailed: boolean;
}

/** Prices requests by what was reported of the earlier ones that they extend. */
export class Quoter {
  /** By the last message of the request, so that each lives as long as its conversation. */
  readonly #measurements = new WeakMap<Message, Measurement>();

  quote(request: ModelRequest, run: RunScope): Quote {
    const { messages, cacheTtl = "5m" } = request;
    const sentAt = run.deps.clock.now();
    const cacheKey = cacheKeyOf(request, run);
    const lastAt = messages.findLastIndex((message) => this.#measurements.has(message));
    const earlier = this.#measurements.get(messages[lastAt] as Message);
    const { density = LIKELY_DENSITY, hasCacheFailed = false } = earlier ?? {};
    const isExtended =
      earlier?.messageCount === lastAt + 1 && earlier.cacheKey.every((part, at) => part === cacheKey[at]);
    const prefix = isExtended ? earlier : undefined;

    const replyTokens = prefix && messages[lastAt + 1]?.role === "assistant" ? prefix.usage.outputTokens : 0;
    const countedTokens = prefix ? totalInputTokens(prefix.usage) + replyTokens : 0;
    const newTokens = Math.max(0, estimateRequestTokens(request, run.view) - countedTokens);
    const addedTokens = serverAddedTokens(request, prefix !== undefined);
    const isWarm = prefix && !hasCacheFailed && sentAt - prefix.sentAt < WARM_MS[cacheTtl];
    const cachedTokens = isWarm ? prefix.usage.cacheReadTokens + prefix.usage.cacheWriteTokens : 0;

    const facts = run.deps.modelFacts(request.model);
    const price = pricer(request, facts);
    const likelyPrice =
      prefix && ignoresCache(prefix.usage, facts) ? pricer(request, { ...facts, promptCaching: false }) : price;
    const worstTokens = countedTokens + newTokens * WORST_DENSITY + addedTokens;
    const likelyTokens = countedTokens + newTokens * density;
    const tierTokens = Math.min(worstTokens, likelyTokens * TIER_MARGIN);
    return {
      likelyInputUsd: likelyPrice(likelyTokens, cachedTokens, 0),
      worstInputUsd: price(worstTokens, 0, 0),
      outputTokenUsd: (price(tierTokens, 0, 1e6) - price(tierTokens, 0, 0)) / 1e6,
      learn: (usage) => {
        const last = messages.at(-1);
        if (!last || totalInputTokens(usage) === 0) return;
        const reportedNewTokens = totalInputTokens(usage) - countedTokens - addedTokens;
        const seenDensity = newTokens < MIN_SAMPLE_TOKENS ? 0 : (LIKELY_DENSITY * reportedNewTokens) / newTokens;
        this.#measurements.set(last, {
          cacheKey,
          messageCount: messages.length,
          sentAt,
          usage,
          density: Math.min(Math.max(density, seenDensity), WORST_DENSITY),
          hasCacheFailed: hasCacheFailed || usage.cacheReadTokens < cachedTokens / 2,
        });
      },
    };
  }
}

/** A change in any of these forfeits the cache. Nothing in a request is mutated, so they compare by identity. */
function cacheKeyOf(request: ModelRequest, { view }: RunScope): unknown[] {
  const { model, system, tools, thinking, effort, speed, outputSchema, compaction, serverClearing } = request;
  const edits = [view.lastEditSeq, compaction, serverClearing?.clearedTokens];
  return [model, system, tools, thinking, effort, speed, outputSchema, ...edits];
}

/** Input that is not read from the cache is priced as written to it. */
function pricer({ speed, cacheTtl }: ModelRequest, facts: ModelFacts) {
  return (tokens: number, cacheReadTokens: number, outputTokens: number): number => {
    const cacheWriteTokens = facts.promptCaching ? tokens - cacheReadTokens : 0;
    const inputTokens = tokens - cacheReadTokens - cacheWriteTokens;
    const rates = { isFast: speed === "fast", hourWriteTokens: cacheTtl === "1h" ? cacheWriteTokens : 0 };
    return priceUsd({ inputTokens, cacheWriteTokens, cacheReadTokens, outputTokens }, facts, rates);
  };
}

/** Some compatible servers accept breakpoints and cache nothing. */
function ignoresCache(usage: Usage, { minCacheTokens }: ModelFacts): boolean {
  return usage.inputTokens >= minCacheTokens && usage.inputTokens === totalInputTokens(usage);
}

function serverAddedTokens({ tools }: ModelRequest, areToolsCounted: boolean): number {
  if (tools.some((tool) => "type" in tool)) return SERVER_TOOL_TOKENS;
  return tools.length > 0 && !areToolsCounted ? TOOL_PROMPT_TOKENS : 0;
}
