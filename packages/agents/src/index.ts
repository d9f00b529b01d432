export type { AgentDefinition, AgentType } from "./agent-type.js";
export * from "./backend.js";
