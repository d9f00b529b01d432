import type { Feature } from "../feature.js";

export type ContextOptions = Record<never, never>;

export const context: Feature<ContextOptions> = { checks: {}, extensions: () => [] };
