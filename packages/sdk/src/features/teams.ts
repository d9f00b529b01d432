import type { Feature } from "../feature.js";

export type TeamsOptions = Record<never, never>;

export const teams: Feature<TeamsOptions> = { checks: {}, extensions: () => [] };
