import { type Charge, type RunScope, totalInputTokens } from "@halyard/core";
import type { Attributes } from "@opentelemetry/api";

/** The conventions' names for providers, by how the AI SDK's names start. */
const PROVIDERS: readonly (readonly [RegExp, string])[] = [
  [/^(?:amazon-)?bedrock/, "aws.bedrock"],
  [/^(?:google\.?)?vertex/i, "gcp.vertex_ai"],
  [/^google/, "gcp.gemini"],
  [/^azure/, "azure.ai.openai"],
  [/^mistral/, "mistral_ai"],
  [/^xai/, "x_ai"],
];

export function modelAttributes(operation: string, model: string, run: RunScope): Attributes {
  // Bedrock's and Vertex's ids for Claude have forms of their own.
  const builtIn = model.includes("anthropic.") ? "bedrock" : model.includes("@") ? "vertex" : "anthropic";
  const { provider = builtIn } = run.deps.modelFacts(model);
  return {
    "gen_ai.operation.name": operation,
    "gen_ai.provider.name": PROVIDERS.find(([start]) => start.test(provider))?.[1] ?? provider.split(".")[0],
    "gen_ai.request.model": model,
  };
}

/** The conventions count cached tokens as input too. */
export function usageAttributes({ usage, costUsd }: Charge): Attributes {
  return {
    "gen_ai.usage.input_tokens": totalInputTokens(usage),
    "gen_ai.usage.output_tokens": usage.outputTokens,
    "gen_ai.usage.cache_read.input_tokens": usage.cacheReadTokens,
    "gen_ai.usage.cache_write.input_tokens": usage.cacheWriteTokens,
    "halyard.cost_usd": costUsd,
  };
}
