import type { ProviderMetadata } from "@halyard/core";
import type { AiSdkModel } from "./specification.js";

/** What the specification leaves to each provider. */
export interface Dialect {
  readonly provider: string;
  readonly version: AiSdkModel["specificationVersion"];
  /** It caches only where it is told to, and reads the signatures of Claude's thinking. */
  readonly isAnthropic: boolean;
  readonly isOpenAi: boolean;
  readonly isResponsesApi: boolean;
}

export function dialectOf({ provider, modelId, specificationVersion: version }: AiSdkModel): Dialect {
  const isOpenAi = /^(?:openai|azure)\./.test(provider);
  return {
    provider,
    version,
    isAnthropic: /anthropic/i.test(provider) || (provider === "gateway" && modelId.startsWith("anthropic/")),
    isOpenAi,
    isResponsesApi: isOpenAi && provider.endsWith(".responses"),
  };
}

/** Later values win, within each provider's own object. */
export function mergeMetadata(...layers: readonly (ProviderMetadata | undefined)[]): ProviderMetadata {
  const merged: Record<string, ProviderMetadata[string]> = {};
  for (const [provider, values] of layers.flatMap((layer) => Object.entries(layer ?? {}))) {
    const given = Object.entries(values).filter(([, value]) => value !== undefined);
    merged[provider] = { ...merged[provider], ...Object.fromEntries(given) };
  }
  return merged;
}
