import type { Feature } from "../feature.js";

export type SkillsOptions = Record<never, never>;

export const skills: Feature<SkillsOptions> = { checks: {}, extensions: () => [] };
