import type { Approval, EntryDraft } from "./entries.js";
import type { ErrorCode } from "./errors.js";
import type { Usage } from "./usage.js";

export type RunStatus = "completed" | "paused" | "aborted" | "limit_reached" | "failed";

/** A decision to end the run. `reason` is a snake_case tag; `message` is for people. */
export type Ending =
  | {
      readonly status: Exclude<RunStatus, "failed">;
      readonly reason: string;
      readonly message?: string;
      readonly output?: unknown;
    }
  | { readonly status: "failed"; readonly reason: ErrorCode; readonly message: string; readonly cause?: unknown };

/** A decision to go round again. It becomes a `continued` event with this `reason`. */
export interface Transition {
  readonly reason: string;
  readonly append?: readonly EntryDraft[];
  /** After a cut-off reply: keep its complete blocks, and run its complete calls. */
  readonly keepReply?: boolean;
}

export function isEnding(decision: Transition | Ending): decision is Ending {
  return "status" in decision;
}

/** What a run came to. Usage and cost include everything that it caused, before and after any pause. */
export interface RunSummary {
  readonly status: RunStatus;
  readonly reason: string;
  readonly message?: string | undefined;
  readonly text: string;
  readonly output?: unknown;
  readonly approvals: readonly Approval[];
  readonly usage: Usage;
  readonly costUsd: number;
  /** `costUsd` by what spent it: "turn", a side request's purpose, or a child. */
  readonly costBreakdown: Readonly<Record<string, number>>;
  readonly turns: number;
  readonly sessionId: string;
}
