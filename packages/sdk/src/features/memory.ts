import type { Feature } from "../feature.js";

export type MemoryOptions = Record<never, never>;

export const memory: Feature<MemoryOptions> = { checks: {}, extensions: () => [] };
