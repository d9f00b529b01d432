export { codingPrompt } from "./coding-prompt.js";
export { type CodingToolsOptions, codingTools } from "./coding-tools.js";
export { childEnv, spawnLocal } from "./local-process.js";
export { localWorkspace } from "./local-workspace.js";
export type { FileInfo, Workspace } from "./workspace.js";
