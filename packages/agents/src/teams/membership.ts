import type { RunScope } from "@halyard/core";
import { nameOf } from "../tasks/name-of.js";
import { LEAD, Mailboxes } from "./mailboxes.js";

/** In the root's state, so that both hold wherever the session is resumed. */
export const COORDINATOR_STATE_KEY = "coordinator";
export const TEAM_STATE_KEY = "team";

export interface Member {
  readonly name: string;
  readonly teamName: string;
  readonly mailboxes: Mailboxes;
}

/** Whether the run is a coordinator's, or descends from one. */
export function isCoordinated(run: RunScope): boolean {
  return run.root.view.values.has(COORDINATOR_STATE_KEY);
}

export function isLead(run: RunScope): boolean {
  return !run.parent && isCoordinated(run);
}

/** Nothing unless the run is a teammate's, or that of a lead who has a team. */
export function memberOf(run: RunScope): Member | undefined {
  const teamName = run.parent ? run.view.run?.started.options?.teamName : run.view.values.get(TEAM_STATE_KEY);
  if (typeof teamName !== "string") return undefined;
  return { name: run.parent ? nameOf(run) : LEAD, teamName, mailboxes: new Mailboxes(run.store, run.root.session) };
}
