import type { Json, RunScope, ToolUseBlock } from "@halyard/core";
import { hidePath } from "./points.js";
import type { SessionContext, ToolContext } from "./tool.js";

export function sessionContext(run: RunScope): SessionContext {
  const { session, view, env } = run;
  return { context: view.setup?.context, sessionId: session.id, tenant: session.tenant, cwd: view.cwd, env, run };
}

/** What the tool sets through `state` is gathered in `changes`. */
export function callContext(
  block: ToolUseBlock,
  run: RunScope,
  signal: AbortSignal,
  changes: Map<string, Json>,
): ToolContext {
  const { view } = run;
  return {
    signal,
    toolUseId: block.id,
    // The run's id is random, so the key also differs between tenants and between lives of one session id.
    idempotencyKey: `${view.run?.started.runId}:${block.id}`,
    progress: (progress) => {
      if (!signal.aborted) run.emit({ type: "tool_progress", toolUseId: block.id, toolName: block.name, progress });
    },
    state: {
      get: (key) => (changes.has(key) ? changes.get(key) : view.values.get(key)) ?? undefined,
      set: (key, value) => void changes.set(key, value),
    },
    canRead: (path) => !run.handlers(hidePath).some((hides) => hides(path, run)),
    ...sessionContext(run),
  };
}
