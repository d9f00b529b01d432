import type { RunScope } from "@halyard/core";
import { lineageOf } from "../lineage.js";

/** What owners and senders are known by: a subagent's name if it has one, and else the session's id. */
export function nameOf(run: RunScope): string {
  return lineageOf(run).agentName ?? run.session.id;
}
