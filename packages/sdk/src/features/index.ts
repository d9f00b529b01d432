import { type AgentsMethods, type AgentsOptions, agents } from "./agents.js";
import { type BudgetOptions, budget } from "./budget.js";
import { type ContextOptions, context, type ThreadsOptions, threads } from "./context.js";
import { type HooksOptions, hooks } from "./hooks.js";
import { type McpOptions, mcp } from "./mcp.js";
import { type MemoryMethods, type MemoryOptions, memory } from "./memory.js";
import { type ModelOptions, model } from "./model.js";
import { type PermissionMethods, type PermissionOptions, permissions } from "./permissions.js";
import { type ProjectMethods, type ProjectOptions, project } from "./project.js";
import { type PromptOptions, prompt } from "./prompt.js";
import { type RetryOptions, retry } from "./retry.js";
import { type SandboxOptions, sandbox } from "./sandbox.js";
import { type SessionsMethods, type SessionsOptions, sessions } from "./sessions.js";
import { type SkillsOptions, skills } from "./skills.js";
import { type TeamsMethods, type TeamsOptions, teams } from "./teams.js";

export type FeatureOptions = ModelOptions &
  PromptOptions &
  ProjectOptions &
  AgentsOptions &
  TeamsOptions &
  HooksOptions &
  PermissionOptions &
  SandboxOptions &
  SkillsOptions &
  MemoryOptions &
  McpOptions &
  SessionsOptions &
  ContextOptions &
  ThreadsOptions &
  RetryOptions &
  BudgetOptions;

export type FeatureMethods = AgentsMethods &
  TeamsMethods &
  MemoryMethods &
  ProjectMethods &
  PermissionMethods &
  SessionsMethods;

/** In the order in which their handlers are consulted. */
export const FEATURES = [
  model,
  prompt,
  project,
  agents,
  teams,
  hooks,
  permissions,
  sandbox,
  skills,
  memory,
  mcp,
  sessions,
  context,
  retry,
  budget,
  threads,
] as const;
