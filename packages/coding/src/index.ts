export { codingPrompt } from "./coding-prompt.js";
export { type CodingToolsOptions, codingTools } from "./coding-tools.js";
export { childEnv, spawnLocal } from "./local-process.js";
export { localWorkspace } from "./local-workspace.js";
export { confinedSpawn, type SandboxParams, type SandboxSettings, sandbox } from "./sandbox/index.js";
export { analyzeCommand, isReadOnlyCommand } from "./shell-analysis/index.js";
export { isPublicAddress } from "./web/addresses.js";
export type { WebOptions } from "./web/fetch-tool.js";
export type { FileInfo, Workspace } from "./workspace.js";
