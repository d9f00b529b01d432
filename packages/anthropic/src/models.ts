import { type Effort, type ModelFacts, type Prices, type ThinkingMode, UNKNOWN_MODEL } from "@halyard/core";

export const DEFAULT_MODEL = "claude-sonnet-5-6";

/** By model id. Each entry is laid over the table's, or over the cautious defaults for a new id. */
export type ModelOverrides = Readonly<Record<string, Partial<ModelFacts>>>;

const ALL_EFFORTS: readonly Effort[] = ["low", "medium", "high", "xhigh", "max"];
const OPTIONAL_THINKING: readonly ThinkingMode[] = ["adaptive", "disabled"];

function prices(input: number, output: number, cacheRead: number): Prices {
  return { input, output, cacheRead, cacheWrite5m: input * 1.25, cacheWrite1h: input * 2 };
}

const CURRENT: ModelFacts = {
  contextWindow: 1_000_000,
  maxOutputTokens: 128_000,
  thinkingModes: ["adaptive"],
  effortLevels: ALL_EFFORTS,
  bindsThinking: true,
  maxToolNameLength: 128,
  minCacheTokens: 512,
  promptCaching: true,
  structuredOutput: true,
  toolReferences: true,
  contextEditing: true,
  signedCompaction: true,
  cacheDiagnostics: true,
  threads: true,
  inputIncludesCache: false,
};
const UNBOUND: ModelFacts = { ...CURRENT, bindsThinking: false, thinkingModes: OPTIONAL_THINKING };
const V4_6: ModelFacts = {
  ...UNBOUND,
  thinkingModes: ["adaptive", "enabled", "disabled"],
  effortLevels: ["low", "medium", "high", "max"],
};
const V4_5: ModelFacts = {
  ...UNBOUND,
  contextWindow: 200_000,
  maxOutputTokens: 64_000,
  thinkingModes: ["enabled", "disabled"],
  minCacheTokens: 4096,
  signedCompaction: false,
};

// Fast mode's prices are unconfirmed. The factor is set high, so that a spending cap errs on the safe side.
const FAST = { fastPriceFactor: 6 };

const MODELS: Readonly<Record<string, ModelFacts>> = {
  "claude-opus-5-6": { ...CURRENT, prices: prices(4, 20, 0.2) },
  "claude-sonnet-5-6": { ...CURRENT, prices: prices(2, 10, 0.1) },
  "claude-fable-5-2": { ...CURRENT, ...FAST, prices: prices(8, 40, 0.2) },
  "claude-haiku-5-5": {
    ...CURRENT,
    prices: prices(0.1, 0.5, 0.01),
    longContext: { aboveTokens: 100_000, priceFactor: 5 },
    thinkingModes: OPTIONAL_THINKING,
  },
  "claude-opus-5-5": { ...CURRENT, ...FAST, prices: prices(4, 20, 0.2) },
  "claude-sonnet-5-5": { ...CURRENT, prices: prices(2, 10, 0.1) },
  "claude-fable-5-1": { ...CURRENT, prices: prices(10, 50, 0.25) },
  "claude-fable-5": { ...CURRENT, prices: prices(10, 50, 1), bindsThinking: false },
  "claude-opus-5": { ...UNBOUND, ...FAST, prices: prices(5, 25, 0.5) },
  "claude-sonnet-5": { ...UNBOUND, prices: prices(2, 10, 0.2), minCacheTokens: 1024 },
  "claude-opus-4-8": { ...UNBOUND, prices: prices(5, 25, 0.5), minCacheTokens: 1024 },
  "claude-opus-4-7": { ...UNBOUND, prices: prices(5, 25, 0.5), minCacheTokens: 2048 },
  "claude-opus-4-6": { ...V4_6, prices: prices(5, 25, 0.5), minCacheTokens: 4096 },
  "claude-sonnet-4-6": { ...V4_6, prices: prices(3, 15, 0.3), minCacheTokens: 1024 },
  "claude-opus-4-5": { ...V4_5, prices: prices(5, 25, 0.5), effortLevels: ["low", "medium", "high"] },
  "claude-haiku-4-5": { ...V4_5, prices: prices(1, 5, 0.1), effortLevels: [] },
};

/** Bedrock's and Vertex's ids. Neither is documented to have these features. */
const CLOUD_ID = /anthropic\.|@/;
const FIRST_PARTY_ONLY = { signedCompaction: false, cacheDiagnostics: false, threads: false };

/** The table's name for a dated, Bedrock or Vertex id such as `us.anthropic.claude-haiku-4-5-20251001-v1:0`. */
export function canonicalModel(id: string): string {
  return id.replace(/^(?:[\w-]+\.)?anthropic\./, "").replace(/(?:[-@]\d{8})?(?:-v\d+(?::\d+)?)?$/, "");
}

/** Looks up a model's limits, prices and capabilities. */
export function modelTable(overrides: ModelOverrides = {}): (model: string) => ModelFacts {
  const known = new Map<string, ModelFacts>();
  return (model) => {
    let facts = known.get(model);
    if (!facts) {
      const name = canonicalModel(model);
      const platform = CLOUD_ID.test(model) ? FIRST_PARTY_ONLY : undefined;
      facts = { ...UNKNOWN_MODEL, ...MODELS[name], ...platform, ...overrides[name], ...overrides[model] };
      known.set(model, facts);
    }
    return facts;
  };
}
