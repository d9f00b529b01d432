export type * from "./config.js";
export { type McpExtension, type McpToolCall, mcpClient } from "./extension.js";
export type * from "./options.js";
export type { McpServerStatus } from "./status.js";
