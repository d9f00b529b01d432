export { confinedSpawn } from "./confined-spawn.js";
export { type SandboxParams, sandbox } from "./sandbox.js";
export type { SandboxSettings } from "./settings.js";
