import { type Charge, totalInputTokens } from "@halyard/core";
import type { Attributes, Histogram, Meter } from "@opentelemetry/api";

export interface Instruments {
  readonly agentDuration: Histogram;
  readonly chatDuration: Histogram;
  readonly timeToFirstChunk: Histogram;
  readonly toolDuration: Histogram;
  count(charge: Charge, attributes: Attributes): void;
}

/** From 10 ms to 22 minutes. */
const BOUNDARIES_SECONDS = Array.from({ length: 18 }, (_, step) => 0.01 * 2 ** step);

export function createInstruments(meter: Meter): Instruments {
  const seconds = (name: string): Histogram =>
    meter.createHistogram(name, { unit: "s", advice: { explicitBucketBoundaries: BOUNDARIES_SECONDS } });
  const [input, output, cacheRead, cacheWrite] = ["input", "output", "cache_read.input", "cache_write.input"].map(
    (kind) => meter.createCounter(`gen_ai.client.inference.usage.${kind}_tokens`, { unit: "{token}" }),
  );
  const cost = meter.createCounter("halyard.cost", { unit: "USD" });
  return {
    agentDuration: seconds("gen_ai.invoke_agent.duration"),
    chatDuration: seconds("gen_ai.client.inference.duration"),
    timeToFirstChunk: seconds("gen_ai.client.inference.time_to_first_chunk"),
    toolDuration: seconds("gen_ai.execute_tool.duration"),
    count({ usage, costUsd }, attributes) {
      input?.add(totalInputTokens(usage), attributes);
      output?.add(usage.outputTokens, attributes);
      cacheRead?.add(usage.cacheReadTokens, attributes);
      cacheWrite?.add(usage.cacheWriteTokens, attributes);
      cost.add(costUsd, attributes);
    },
  };
}
