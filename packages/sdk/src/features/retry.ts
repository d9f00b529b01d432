import type { Feature } from "../feature.js";

export type RetryOptions = Record<never, never>;

export const retry: Feature<RetryOptions> = { checks: {}, extensions: () => [] };
