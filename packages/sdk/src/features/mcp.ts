import type { Feature } from "../feature.js";

export type McpOptions = Record<never, never>;

export const mcp: Feature<McpOptions> = { checks: {}, extensions: () => [] };
