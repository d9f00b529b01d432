import type { Awaitable, Env, ErrorCode, RunSummary, SessionKey, Store } from "@halyard/core";
import { AgentError, hasUnfinishedRun, readView } from "@halyard/core";
import type { Agent } from "@halyard/sdk";
import type { Order, Outcome, SessionOrder } from "./handoff.js";

export interface Host {
  readonly agent: Agent;
  /** The agent's store. */
  readonly store: Store;
  /** A session's environment, which is never stored. For a subagent it is asked about the parent. */
  readonly env?: ((session: SessionKey) => Awaitable<Env | undefined>) | undefined;
}

/** These say nothing against the run itself, which another attempt can pick up from the log. */
const PASSING: readonly string[] = ["lease_lost", "store_failed", "agent_closed"] satisfies ErrorCode[];

/** Runs an order, or the rest of it. Throws only what is worth another attempt. */
export async function carryOut(host: Host, key: SessionKey, order: Order, signal: AbortSignal): Promise<Outcome> {
  const env = await host.env?.(key);
  try {
    if (order.kind === "session") return { summary: await runSession(host, { ...key, env }, order, signal) };
    const summary = await host.agent.runSubagent(order.request, { signal, env });
    if (summary.status !== "failed") return { summary };
    throw new AgentError(summary.reason as ErrorCode, summary.message ?? summary.reason, { result: summary });
  } catch (error) {
    if (!(error instanceof AgentError) || PASSING.includes(error.code)) throw error;
    return { summary: error.result, error: { code: error.code, message: error.message } };
  }
}

async function runSession(
  { agent, store }: Host,
  key: SessionKey & { readonly env: Env | undefined },
  { setup, prompt, requestId, by, outputSchema }: SessionOrder,
  signal: AbortSignal,
): Promise<RunSummary> {
  const session = agent.session({ ...setup, ...key });
  const options = { requestId, by, outputSchema };
  const send = (given?: AbortSignal): Promise<RunSummary> =>
    prompt ? session.run(prompt, { ...options, signal: given }) : session.resume({ ...options, signal: given });
  const summary = await send(signal);
  if (!signal.aborted) return summary;
  // A signal only ends the wait for a run whose lease is with another worker, alive or not.
  const view = await readView({ store, session: { tenant: key.tenant, id: key.id } });
  if (!hasUnfinishedRun(view) || (prompt && view.run?.started.requestId !== requestId)) return summary;
  await session.abort();
  return send();
}
