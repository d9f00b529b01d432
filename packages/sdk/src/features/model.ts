import { type AnthropicOptions, DEFAULT_MODEL, type ModelOverrides } from "@halyard/anthropic";
import type { Effort, QueryDeps, RequestSettings, Thinking } from "@halyard/core";
import { beforeRun, on, warning } from "@halyard/core";
import type { Feature } from "../feature.js";
import {
  aliasResolver,
  checkRoutes,
  factsOfModels,
  idOf,
  type ModelChoice,
  modelChoice,
  modelRouter,
} from "../model-routing.js";
import {
  amount,
  anyObject,
  boolean,
  count,
  effort as effortLevel,
  invalidOption,
  listOf,
  name,
  oneOf,
  positiveNumber,
  recordOf,
  shape,
} from "../option-checks.js";
import type { AgentOptions } from "../options.js";

export interface ModelOptions {
  /** A model id, or `fromAiSdk(languageModel)`. Default: "claude-sonnet-5-6". */
  readonly model?: ModelChoice | undefined;
  /** The Anthropic SDK's client options, or a client such as Bedrock's. */
  readonly anthropic?: AnthropicOptions | undefined;
  /** Limits, prices and capabilities by model id, laid over the built-in table. */
  readonly models?: ModelOverrides | undefined;
  /** The ids behind "haiku" (the cheap model for side requests), "sonnet", "opus" and "fable". */
  readonly modelAliases?: Readonly<Record<string, ModelChoice>> | undefined;
  /** Per reply. Default: 64,000, or the model's limit if that is lower. */
  readonly maxOutputTokens?: number | undefined;
  readonly thinking?: Thinking | undefined;
  readonly effort?: Effort | undefined;
  readonly speed?: "standard" | "fast" | undefined;
  /** How long the prompt cache outlasts a pause. An hour costs more to write. Default: "5m". */
  readonly cacheTtl?: "5m" | "1h" | undefined;
}

const thinkingMode = oneOf("adaptive", "enabled", "disabled");
const prices = { input: amount, output: amount, cacheRead: amount, cacheWrite5m: amount, cacheWrite1h: amount };

const modelFacts = shape({
  provider: name,
  contextWindow: count,
  maxOutputTokens: count,
  prices: shape(prices, ["input", "output"]),
  longContext: shape({ aboveTokens: count, priceFactor: positiveNumber }, ["aboveTokens", "priceFactor"]),
  fastPriceFactor: positiveNumber,
  thinkingModes: listOf(thinkingMode),
  effortLevels: listOf(effortLevel),
  bindsThinking: boolean,
  maxToolNameLength: count,
  minCacheTokens: amount,
  promptCaching: boolean,
  structuredOutput: boolean,
  toolReferences: boolean,
  contextEditing: boolean,
  signedCompaction: boolean,
  cacheDiagnostics: boolean,
  threads: boolean,
  inputIncludesCache: boolean,
});

export const model: Feature<ModelOptions> = {
  checks: {
    model: modelChoice,
    anthropic: anyObject,
    models: recordOf(modelFacts),
    modelAliases: recordOf(modelChoice),
    maxOutputTokens: count,
    thinking: shape({ type: thinkingMode, budgetTokens: count, display: oneOf("summarized", "omitted") }, ["type"]),
    effort: effortLevel,
    speed: oneOf("standard", "fast"),
    cacheTtl: oneOf("5m", "1h"),
  },
  checkTogether(options) {
    checkRoutes(options);
    const { thinking } = options;
    if (thinking?.type === "enabled" && !(thinking.budgetTokens >= 1024)) {
      throw invalidOption("thinking.budgetTokens", 'must be at least 1024, or use `{ type: "adaptive" }`');
    }
  },
  extensions: () => [
    {
      name: "price-check",
      handlers: [
        on(beforeRun, ({ isNewSession }, run) => {
          const { model: id } = run.settings;
          if (!isNewSession || run.deps.modelFacts(id).prices) return undefined;
          run.emit(warning("unpriced_model", `${id} has no prices, so costUsd stays 0. Give them in \`models\`.`));
          return undefined;
        }),
      ],
    },
  ],
};

export function requestSettings({
  model: id,
  maxOutputTokens,
  thinking,
  effort,
  speed,
  cacheTtl,
}: ModelOptions): RequestSettings {
  return { model: idOf(id ?? DEFAULT_MODEL), maxOutputTokens, thinking, effort, speed, cacheTtl };
}

export function modelDeps(options: AgentOptions): Pick<QueryDeps, "callModel" | "modelFacts" | "resolveModel"> {
  return {
    callModel: modelRouter(options),
    modelFacts: factsOfModels(options),
    resolveModel: aliasResolver(options),
  };
}
