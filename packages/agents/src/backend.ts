import type {
  AgentEvent,
  ApprovalAnswer,
  ConfigLayer,
  Env,
  Json,
  JsonObject,
  JsonSchema,
  PermissionMode,
  PermissionRules,
  RequestSettings,
  RunScope,
  RunSummary,
} from "@halyard/core";
import type { AgentType } from "./agent-type.js";

/** What one agent type may use. */
export type ToolLimit = Pick<AgentType, "tools" | "disallowedTools" | "readOnly">;

/** What flows down from the runs above a child. */
export interface Inherited {
  /** 1 for a child of the root. */
  readonly depth: number;
  readonly mode: PermissionMode;
  readonly deny: readonly string[];
  /** Those of the subagents above it. The root's own tool list is not among them. */
  readonly toolLimits: readonly ToolLimit[];
}

/** One run of a child, as plain JSON. Sending it again goes on with that run, or gives its result. */
export interface ChildRequest {
  /** The child's session. */
  readonly id: string;
  readonly parentId: string;
  readonly tenant: string;
  /** A new one, with a new prompt, starts another run in the same session. */
  readonly requestId: string;
  readonly prompt: string;
  /** A few words for displays. */
  readonly description: string;
  /** A background child that has one can be woken after it has ended. */
  readonly name?: string | undefined;
  readonly definition: AgentType;
  readonly settings: RequestSettings;
  readonly cwd: string;
  readonly context?: Json | undefined;
  /** The rules of the parent's session. */
  readonly permissions?: PermissionRules | undefined;
  readonly inherited: Inherited;
  /** Names of tools that it has whatever its allowlist says. */
  readonly extraTools?: readonly string[] | undefined;
  /** Logged with its run, where extensions read it as `run.view.run.started.options`. */
  readonly options?: JsonObject | undefined;
  readonly outputSchema?: JsonSchema | undefined;
  /** For a fork: the `seq` of the parent's reply that it starts from. */
  readonly forkedAt?: number | undefined;
  /** Set if `cwd` is in a worktree that was made for it. */
  readonly worktree?: Worktree | undefined;
  /** Answers to its approvals, by id. */
  readonly answers?: Readonly<Record<string, ApprovalAnswer>> | undefined;
  /** The most that this run may come to: what was left of the root's `maxBudgetUsd` when this was sent. */
  readonly budgetUsd?: number | undefined;
}

export interface Worktree {
  readonly path: string;
  /** Missing if a WorktreeCreate hook made it. */
  readonly branch?: string | undefined;
  /** The directory that it was entered from. */
  readonly origin: string;
  /** The same place in the worktree. */
  readonly cwd: string;
  /** The project's deny and ask rules, moved over to the copy. */
  readonly layers: readonly ConfigLayer[];
}

export interface ChildControls {
  /** A session's environment is never logged or sent, so a worker gives its own. */
  readonly env?: Env | undefined;
  readonly signal?: AbortSignal | undefined;
  /** The child's own events, in order. */
  readonly onEvent?: ((event: AgentEvent) => unknown) | undefined;
}

/** The parent's end of a child's run. */
export interface ChildLink {
  /** On abort, stop the child and resolve promptly with what it had done. */
  readonly signal: AbortSignal;
  /** Feeds `child_event`, progress and live cost. Repeats and gaps are harmless: the summary settles the bill. */
  readonly onEvent: (event: AgentEvent) => void;
  readonly parent: RunScope;
  /** Runs the child in this process after all. */
  readonly runHere: () => Promise<RunSummary>;
}

/** Where children run. One that uses other processes carries the request to `agent.runSubagent` there. */
export interface AgentBackend {
  /** Resolves when the child has ended or paused, also if it failed. A rejection counts as its failure. */
  run(request: ChildRequest, link: ChildLink): Promise<RunSummary>;
}

export const inProcessBackend: AgentBackend = { run: (_request, link) => link.runHere() };
