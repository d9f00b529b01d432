export { projectExtension, settingsModel } from "./extension.js";
export { type Frontmatter, readFrontmatter } from "./frontmatter.js";
export * from "./project.js";
export { type Nearby, ProjectReader } from "./project-reader.js";
export { type RootOverrides, resolveRoots } from "./roots.js";
export { RunProjects } from "./run-projects.js";
export type { RuleCheck } from "./settings.js";
