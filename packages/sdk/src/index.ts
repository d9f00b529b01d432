export type {
  AgentEvent,
  Approval,
  ApprovalAnswer,
  CallModel,
  ContentBlock,
  ErrorCode,
  EventOf,
  Extension,
  Failure,
  InputBlock,
  Json,
  LogEntry,
  Message,
  ModelFacts,
  ModelReply,
  ModelRequest,
  PermissionMode,
  Prompt,
  PromptSection,
  QueryDeps,
  Store,
  StreamEvent,
  Usage,
} from "@halyard/core";
export { AgentError, ModelError, memoryStore } from "@halyard/core";
export type { CanUseTool, PermissionAnswer } from "@halyard/permissions";
export type { RunOptions, RunResult, RunStream, Session, SessionOptions } from "@halyard/session";
export type { AnyTool, Infer, Schema, Tool, ToolContext, ToolResult, Touches } from "@halyard/tools";
export { defineTool, toolResult } from "@halyard/tools";
export { type Agent, createAgent } from "./agent.js";
export type { AgentOptions } from "./options.js";
