import type { Feature } from "../feature.js";

export type HooksOptions = Record<never, never>;

export const hooks: Feature<HooksOptions> = { checks: {}, extensions: () => [] };
