import { DEFAULT_MODEL } from "@halyard/anthropic";
import type { Feature } from "../feature.js";
import { factsOfModels, idOf } from "../model-routing.js";
import { count, invalidOption, is, positiveNumber } from "../option-checks.js";

export interface BudgetOptions {
  /** The most that one run may spend, with its retries, side requests and children. */
  readonly maxBudgetUsd?: number | undefined;
  /** Output tokens that a run should use. The model is asked to go on until it nears them. */
  readonly tokenBudget?: number | undefined;
  /** How often one call may fail the same way, with no progress, before the run ends. Default: 6. */
  readonly maxRepeatedFailures?: number | undefined;
}

export const budget: Feature<BudgetOptions> = {
  checks: {
    maxBudgetUsd: positiveNumber,
    tokenBudget: count,
    maxRepeatedFailures: is(
      "a whole number above one, or Infinity",
      (value) => value === Infinity || (Number.isInteger(value) && (value as number) > 1),
    ),
  },
  checkTogether(options) {
    const { maxBudgetUsd, model = DEFAULT_MODEL, fallbackModel = model, deps } = options;
    if (maxBudgetUsd === undefined) return;
    const factsOf = deps?.modelFacts ?? factsOfModels(options);
    const unpriced = [model, fallbackModel].map(idOf).find((id) => !factsOf(id).prices);
    if (unpriced) throw invalidOption("maxBudgetUsd", `needs the prices of ${unpriced}. Give them in \`models\``);
  },
  async extensions({ options: { maxBudgetUsd, tokenBudget, maxRepeatedFailures } }) {
    const { outputTarget, spendingCap, stopRepeatedFailures } = await import("@halyard/budget");
    return [
      ...(maxRepeatedFailures === Infinity ? [] : [stopRepeatedFailures({ maxRepeats: maxRepeatedFailures })]),
      ...(maxBudgetUsd === undefined ? [] : [spendingCap({ maxUsd: maxBudgetUsd })]),
      ...(tokenBudget === undefined ? [] : [outputTarget({ tokens: tokenBudget })]),
    ];
  },
};
