export * from "./can-use-tool.js";
export * from "./modes.js";
