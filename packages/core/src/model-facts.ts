export const EFFORT_LEVELS = ["low", "medium", "high", "xhigh", "max"] as const;
export type Effort = (typeof EFFORT_LEVELS)[number];
export type ThinkingMode = "adaptive" | "enabled" | "disabled";

/** US dollars per million tokens. */
export interface Prices {
  readonly input: number;
  readonly output: number;
  /** Default: `input`. */
  readonly cacheRead?: number;
  /** Default: 1.25 × `input`. */
  readonly cacheWrite5m?: number;
  /** Default: 2 × `input`. */
  readonly cacheWrite1h?: number;
}

/** A model's limits, its prices and what it accepts. */
export interface ModelFacts {
  /** Who serves it, for traces. Unset for the built-in client. */
  readonly provider?: string;
  readonly contextWindow: number;
  readonly maxOutputTokens: number;
  readonly prices?: Prices;
  /** A request with more input than `aboveTokens` costs `priceFactor` times as much. */
  readonly longContext?: { readonly aboveTokens: number; readonly priceFactor: number };
  /** Set for models that accept `speed: "fast"`. */
  readonly fastPriceFactor?: number;
  readonly thinkingModes: readonly ThinkingMode[];
  readonly effortLevels: readonly Effort[];
  /** Whether editing history invalidates the thinking that follows the edit. */
  readonly bindsThinking: boolean;
  readonly maxToolNameLength: number;
  readonly minCacheTokens: number;
  readonly promptCaching: boolean;
  readonly structuredOutput: boolean;
  readonly toolReferences: boolean;
  readonly contextEditing: boolean;
  readonly signedCompaction: boolean;
  /** Whether the server can say why its cache missed. */
  readonly cacheDiagnostics: boolean;
  /** Whether the server can hold a conversation between requests. */
  readonly threads: boolean;
  /** For servers whose `input_tokens` counts cached tokens as well. */
  readonly inputIncludesCache: boolean;
}

/** The cautious choices, for a model that nothing is known about. */
export const UNKNOWN_MODEL: ModelFacts = {
  contextWindow: 128_000,
  maxOutputTokens: 8192,
  thinkingModes: [],
  effortLevels: [],
  bindsThinking: true,
  maxToolNameLength: 64,
  minCacheTokens: 4096,
  promptCaching: true,
  structuredOutput: false,
  toolReferences: false,
  contextEditing: false,
  signedCompaction: false,
  cacheDiagnostics: false,
  threads: false,
  inputIncludesCache: false,
};
