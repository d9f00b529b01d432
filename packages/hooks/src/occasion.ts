import type { Clock, Env, JsonObject, RunScope } from "@halyard/core";
import type { HookServices } from "./types.js";

/** One firing of an event: all that a handler needs. */
export interface Occasion {
  readonly event: string;
  readonly input: JsonObject;
  readonly cwd: string;
  readonly env: Env;
  readonly context: unknown;
  readonly clock: Clock;
  /** Missing when a session ends between runs. */
  readonly run?: RunScope | undefined;
}

/** A transcript is written only for the events whose scripts read one. */
const NO_TRANSCRIPT = "/dev/null";

export function occasionOf(run: RunScope, event: string, fields: JsonObject, services: HookServices): Occasion {
  const { view, session, parent, deps } = run;
  const input = {
    session_id: session.id,
    transcript_path: NO_TRANSCRIPT,
    cwd: view.cwd,
    permission_mode: services.permissionMode(run),
    prompt_id: view.run?.started.runId,
    ...(parent && { agent_id: session.id, agent_type: view.run?.started.options?.agentType ?? "general-purpose" }),
    ...(event === "SubagentStop" && { agent_transcript_path: NO_TRANSCRIPT }),
    ...fields,
    hook_event_name: event,
  };
  const env = { ...run.env, CLAUDE_PROJECT_DIR: view.setup?.cwd };
  return { event, input, cwd: view.cwd, env, context: view.setup?.context, clock: deps.clock, run };
}

export function runOf({ run, event }: Occasion): RunScope {
  if (run && !run.hasEnded) return run;
  throw new Error(`this type of hook needs a run, and ${event} came after its end`);
}
