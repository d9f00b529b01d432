import { type Consult, definePoint, type RunScope } from "@halyard/core";
import type { ChildRequest } from "./backend.js";

/** Any yes gives a run the Agent tool, though the host has named no agent types. */
export const offersAgents = definePoint<(run: RunScope) => boolean>("offers_agents");

export interface ChildShape {
  readonly request: ChildRequest;
  readonly isBackground: boolean;
}

/** Chain. What an Agent call is about to start. A throw refuses the call. */
export const shapeChild = definePoint<Consult<ChildShape, Partial<ChildShape>>>("shape_child");
