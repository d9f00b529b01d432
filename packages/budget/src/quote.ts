import type { Message, ModelRequest, RunScope, Usage } from "@halyard/core";
import { estimateRequestTokens, priceUsd, totalInputTokens } from "@halyard/core";

/** Text that the server has not counted yet may take this many times the estimate: about a token for each byte. */
const WORST_DENSITY = 3.3;
const LIKELY_DENSITY = 1.1;
/** Fewer tokens than this say more about the server's framing than about how it counts. */
const MIN_SAMPLE_TOKENS = 200;
/** For what the server adds by itself: its instructions on tools, and what its own tools bring in. */
const TOOL_PROMPT_TOKENS = 700;
const SERVER_TOOL_TOKENS = 200_000;
/** A minute short of the cache's lifetime. */
const WARM_MS = 4 * 60_000;
/** A change in any of these forfeits the cache. */
const CACHE_KEYS = ["model", "system", "tools", "thinking", "effort", "speed", "outputSchema"] as const;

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

/** What the server reported of a request, and what its provider has shown of itself up to then. */
interface Measurement {
  readonly settings: Pick<ModelRequest, (typeof CACHE_KEYS)[number]>;
  readonly messageCount: number;
  readonly editSeq: number;
  readonly sentAt: number;
  readonly usage: Usage;
  readonly density: number;
  readonly hasCacheFailed: boolean;
}

/** Prices requests by what was reported of the earlier ones that they extend. */
export class Quoter {
  /** By the last message of the request, so that each lives as long as its conversation. */
  readonly #measurements = new WeakMap<Message, Measurement>();

  quote(request: ModelRequest, run: RunScope): Quote {
    const { messages, ...settings } = request;
    const facts = run.deps.modelFacts(request.model);
    const sentAt = run.deps.clock.now();
    const editSeq = run.view.lastEditSeq;
    const last = messages.findLast((message) => this.#measurements.has(message));
    const earlier = last && this.#measurements.get(last);
    const { density = LIKELY_DENSITY, hasCacheFailed = false } = earlier ?? {};
    const isExtended = earlier?.editSeq === editSeq && messages[earlier.messageCount - 1] === last;
    const prefix =
      isExtended && CACHE_KEYS.every((key) => earlier.settings[key] === request[key]) ? earlier : undefined;

    const hasReply = prefix && messages[prefix.messageCount]?.role === "assistant";
    const countedTokens = prefix ? totalInputTokens(prefix.usage) + (hasReply ? prefix.usage.outputTokens : 0) : 0;
    const newTokens = Math.max(0, estimateRequestTokens(request, run.view) - countedTokens);
    const isWarm = prefix && !hasCacheFailed && sentAt - prefix.sentAt < WARM_MS;
    const cachedTokens = isWarm ? prefix.usage.cacheReadTokens + prefix.usage.cacheWriteTokens : 0;
    const likelyTokens = countedTokens + newTokens * density;
    const worstTokens = countedTokens + newTokens * WORST_DENSITY + addedTokens(request, prefix === undefined);

    const price = (tokens: number, cacheReadTokens: number, outputTokens = 0): number => {
      const cacheWriteTokens = facts.promptCaching ? tokens - cacheReadTokens : 0;
      const inputTokens = tokens - cacheReadTokens - cacheWriteTokens;
      const usage = { inputTokens, cacheWriteTokens, cacheReadTokens, outputTokens };
      return priceUsd(usage, facts, { isFast: request.speed === "fast" });
    };
    const worstInputUsd = price(worstTokens, 0);
    return {
      likelyInputUsd: price(likelyTokens, cachedTokens),
      worstInputUsd,
      outputTokenUsd: (price(worstTokens, 0, 1e6) - worstInputUsd) / 1e6,
      learn: (usage) => {
        const inputTokens = totalInputTokens(usage);
        const key = messages.at(-1);
        if (!key || inputTokens === 0) return;
        const seen = newTokens < MIN_SAMPLE_TOKENS ? 0 : (LIKELY_DENSITY * (inputTokens - countedTokens)) / newTokens;
        this.#measurements.set(key, {
          settings,
          messageCount: messages.length,
          editSeq,
          sentAt,
          usage,
          density: Math.min(Math.max(density, seen), WORST_DENSITY),
          hasCacheFailed: hasCacheFailed || usage.cacheReadTokens < cachedTokens / 2,
        });
      },
    };
  }
}

function addedTokens({ tools }: ModelRequest, isUncounted: boolean): number {
  if (tools.some((tool) => "type" in tool)) return SERVER_TOOL_TOKENS;
  return isUncounted && tools.length > 0 ? TOOL_PROMPT_TOKENS : 0;
}
