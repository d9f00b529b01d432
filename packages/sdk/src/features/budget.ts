import type { Feature } from "../feature.js";

export type BudgetOptions = Record<never, never>;

export const budget: Feature<BudgetOptions> = { checks: {}, extensions: () => [] };
