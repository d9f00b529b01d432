export { BUNDLED_SKILLS } from "./bundled.js";
export { preloadSkills, type SkillsConfig, skillsExtension } from "./extension.js";
export type { Attached } from "./mentions.js";
export { skillMerger } from "./merge.js";
export type { Skill, SkillHost, SkillInput } from "./skill.js";
