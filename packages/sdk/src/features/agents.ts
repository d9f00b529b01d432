import type { Feature } from "../feature.js";

export type AgentsOptions = Record<never, never>;

export const agents: Feature<AgentsOptions> = { checks: {}, extensions: () => [] };
