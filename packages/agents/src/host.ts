import type {
  ApprovalAnswer,
  Awaitable,
  ConfigLayer,
  EntryDraft,
  Extension,
  InputBlock,
  Json,
  JsonObject,
  JsonSchema,
  PermissionMode,
  PermissionRules,
  RequestSettings,
  RunScope,
  RunSummary,
  SessionKey,
  Spawn,
  StateChanges,
} from "@halyard/core";
import type { AgentType } from "./agent-type.js";
import type { AgentBackend, ChildControls } from "./backend.js";
import type { WorktreeSettings } from "./worktrees/furnishings.js";

export interface AgentLimits {
  /** How many levels of subagents there may be below the root. Default: 3. */
  readonly maxDepth?: number | undefined;
  /** How many subagents of one level may run at once under one root. Others wait. Default: 10. */
  readonly maxConcurrent?: number | undefined;
  /** For agent types that set none. Default: the agent's `maxTurns`. */
  readonly maxTurns?: number | undefined;
}

/** A child's run, as the session layer takes it. */
interface ChildSession extends ChildControls {
  readonly id: string;
  readonly parentId: string;
  readonly parent: RunScope;
  readonly cwd: string;
  readonly context: Json | undefined;
  readonly permissions: PermissionRules | undefined;
  readonly settings: RequestSettings;
  readonly maxTurns: number | undefined;
  readonly extensions: readonly Extension[];
  readonly options: JsonObject;
  readonly seed: readonly EntryDraft[] | undefined;
  readonly prompt: string;
  readonly requestId: string;
  readonly outputSchema: JsonSchema | undefined;
  readonly answers: Readonly<Record<string, ApprovalAnswer>> | undefined;
}

/** What subagents need of the rest of the harness. */
export interface SubagentHost {
  readonly backend?: AgentBackend | undefined;
  readonly limits?: AgentLimits | undefined;
  readonly worktrees?: WorktreeSettings | undefined;
  readonly maxBudgetUsd?: number | undefined;
  readonly spawn: Spawn;
  /** Those of the host and of files, strongest first. `undefined` if the run should not have the Agent tool. */
  agentTypes(run: RunScope): readonly AgentType[] | undefined;
  runChild(child: ChildSession): Promise<RunSummary>;
  /** A scope on a session that runs elsewhere. Nothing that it appends is stored. */
  standIn(session: SessionKey, layer: ConfigLayer, work: (run: RunScope) => Promise<RunSummary>): Promise<RunSummary>;
  /** Whether the host lets the project's own files run programs. */
  isTrusted(run: RunScope): boolean;
  hasTool(name: string, run: RunScope): Awaitable<boolean>;
  permissionMode(run: RunScope): PermissionMode;
  preloadSkills(
    names: readonly string[],
    run: RunScope,
  ): Promise<{ readonly content: readonly InputBlock[]; readonly state: StateChanges }>;
  /** What `~/.claude` means for this run, if the host has let the user's files be read. */
  userFolder(run: RunScope): string | undefined;
  memoryIn(folder: string): Awaitable<Extension>;
}
