import type { RunScope } from "@halyard/core";

export function rootOf(run: RunScope): RunScope {
  return run.parent ? rootOf(run.parent) : run;
}

/** What owners and senders are known by: a subagent's name if it has one, and else the session's id. */
export function nameOf({ view, session }: RunScope): string {
  return (view.run?.started.options?.agentName as string | undefined) ?? session.id;
}
