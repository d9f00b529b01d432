export type {
  AgentBackend,
  AgentDefinition,
  AgentLimits,
  ChildLink,
  ChildRequest,
  Task,
  TaskList,
  WorktreeSettings,
} from "@halyard/agents";
export type { SandboxSettings } from "@halyard/coding";
export type { CompactionOptions } from "@halyard/compaction";
export type {
  AgentEvent,
  Approval,
  ApprovalAnswer,
  CallModel,
  ContentBlock,
  ContextUsage,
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
  Redact,
  Store,
  StreamEvent,
  Usage,
} from "@halyard/core";
export { AgentError, ModelError, memoryStore } from "@halyard/core";
export type { HookCallback, HookEvent, HookGroup, HookHandler, HookInput, HookOutput, Hooks } from "@halyard/hooks";
export type { Elicitation, ElicitationAnswer, McpServerConfig, McpServerStatus, McpSettings } from "@halyard/mcp";
export type { CanUseTool, PermissionAnswer } from "@halyard/permissions";
export type { Diagnostic, SettingSource } from "@halyard/project";
export type {
  AuditRecord,
  EventsOptions,
  ForkOptions,
  LatestRun,
  Recovered,
  RecoverOptions,
  RespondOutcome,
  RewindOptions,
  Rewound,
  RunEvents,
  RunOptions,
  RunResult,
  SessionOptions,
  StartedRun,
} from "@halyard/session";
export type { SkillInput } from "@halyard/skills";
export type { AnyTool, Infer, Schema, Tool, ToolContext, ToolResult, Touches } from "@halyard/tools";
export { defineTool, toolResult } from "@halyard/tools";
export { type Agent, createAgent } from "./agent.js";
export type { Inspection } from "./inspection.js";
export type { AgentOptions } from "./options.js";
export type { Session } from "./session.js";
