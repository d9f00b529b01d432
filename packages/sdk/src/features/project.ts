import type { Feature } from "../feature.js";

export type ProjectOptions = Record<never, never>;

export const project: Feature<ProjectOptions> = { checks: {}, extensions: () => [] };

export type ProjectMethods = Record<never, never>;
