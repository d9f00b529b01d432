import { type Consult, definePoint, type EntryDraft, type RunScope, type RunSummary } from "@halyard/core";
import type { ChildRequest } from "./backend.js";

/** Any yes gives a run the Agent tool, though the host has named no agent types. */
export const offersAgents = definePoint<(run: RunScope) => boolean>("offers_agents");

export interface ChildShape {
  readonly request: ChildRequest;
  readonly isBackground: boolean;
}

/** Chain. What an Agent call is about to start. A throw refuses the call. */
export const shapeChild = definePoint<Consult<ChildShape, Partial<ChildShape>>>("shape_child");

export interface BackgroundEnd {
  readonly request: ChildRequest;
  readonly summary: RunSummary;
  /** As the parent's model would be told, with why it stopped and where its worktree is. Not escaped. */
  readonly report: string;
}

/** First answer. What to log in place of a background child's `<task-notification>`. */
export const backgroundEnded = definePoint<Consult<BackgroundEnd, readonly EntryDraft[]>>("background_ended");
