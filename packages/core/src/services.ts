import type { Awaitable } from "./awaitable.js";
import { definePoint } from "./extension.js";
import type { JsonSchema } from "./json.js";
import type { InputBlock } from "./messages.js";
import type { RunSummary } from "./outcome.js";
import type { Consult } from "./points.js";
import type { RunScope } from "./scope.js";

// What one feature offers to others, which may not import it.

export interface Delegation {
  readonly prompt: string;
  /** A few words for displays. */
  readonly description: string;
  /** Default: "general-purpose". */
  readonly agentType?: string | undefined;
  readonly model?: string | undefined;
  /** Narrows the agent type's tools. */
  readonly tools?: readonly string[] | undefined;
  readonly maxTurns?: number | undefined;
  readonly outputSchema?: JsonSchema | undefined;
  /** Set when a hook is the caller, so that the child fires none. */
  readonly withoutHooks?: boolean | undefined;
  readonly signal?: AbortSignal | undefined;
}

/** First answer. Runs a child agent to its end. Nobody can be asked on its behalf, so its asks are denied. */
export const delegate = definePoint<Consult<Delegation, RunSummary>>("delegate");

/** A slash command or a skill that does not come from a file, such as an MCP prompt. */
export interface ContributedPrompt {
  readonly kind: "command" | "skill";
  readonly name: string;
  readonly description: string;
  readonly argumentHint?: string | undefined;
  /** Its text is sent as it is: nothing in it is expanded or run. */
  load(args: string, run: RunScope): Promise<readonly InputBlock[]>;
}

/** Collect. */
export const contributedPrompts =
  definePoint<(run: RunScope) => Awaitable<readonly ContributedPrompt[]>>("contributed_prompts");

export interface SessionNotes {
  readonly text: string;
  /** The notes account for the log up to and including this entry. */
  readonly coversSeq: number;
}

/** First answer. A running summary that compaction can use without asking a model. */
export const sessionNotes = definePoint<(run: RunScope) => Awaitable<SessionNotes | undefined>>("session_notes");

/** First answer. Behind `session.compact()`. It logs what it does. */
export const compactOnDemand =
  definePoint<Consult<{ readonly instructions: string | undefined }, { tokensBefore: number; tokensAfter: number }>>(
    "compact_on_demand",
  );

export interface ContextUsage {
  readonly totalTokens: number;
  readonly contextWindow: number;
  /** Where compaction starts. Missing if it is off. */
  readonly triggerTokens?: number | undefined;
  /** Tokens by what holds them, such as "system", "tools" and "toolResults". */
  readonly breakdown: Readonly<Record<string, number>>;
}

/** First answer. Behind `session.contextUsage()`. */
export const measureContext = definePoint<(run: RunScope) => Awaitable<ContextUsage | undefined>>("measure_context");

/** The state key of the permission mode, once it has been changed during a session. */
export const PERMISSION_MODE_STATE_KEY = "permissionMode";

export const PERMISSION_MODES = ["default", "acceptEdits", "plan", "dontAsk", "bypassPermissions", "auto"] as const;
export type PermissionMode = (typeof PERMISSION_MODES)[number];

/** The state key for text that must be restated word for word after a summary, such as the todo list. */
export function pinnedKey(name: string): string {
  return `pinned:${name}`;
}
