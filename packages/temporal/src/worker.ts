import { fileURLToPath } from "node:url";
import { AgentError, onAbort } from "@halyard/core";
import type { Worker, WorkerOptions } from "@temporalio/worker";
import { carryOut, type Host } from "./carry-out.js";
import { DEFAULT_TASK_QUEUE, RUN_FAILED } from "./dispatch.js";
import { Handoff } from "./handoff.js";
import type { Activities } from "./workflows.js";

export type TemporalWorkerOptions = Host & Partial<Omit<WorkerOptions, "activities">>;

const BEATS_PER_TIMEOUT = 4;
/** A cancellation arrives as the answer to a heartbeat, so this is also how long one can take. */
const MAX_HEARTBEAT_INTERVAL_MS = 2000;

/** A Temporal worker that runs `agent`'s sessions and subagents. Call its `run()`. Other options are Temporal's. */
export async function temporalWorker({ agent, store, env, ...options }: TemporalWorkerOptions): Promise<Worker> {
  if (!agent || !store) throw new AgentError("invalid_option", "`temporalWorker` needs an `agent` and its `store`.");
  // A process that only sends work needs neither package.
  const [{ Worker }, activity] = await Promise.all([import("@temporalio/worker"), import("@temporalio/activity")]);
  const file = import.meta.url.endsWith(".ts") ? "./workflows.ts" : "./temporal-workflows.js";
  return Worker.create({
    taskQueue: DEFAULT_TASK_QUEUE,
    maxHeartbeatThrottleInterval: MAX_HEARTBEAT_INTERVAL_MS,
    ...(!options.workflowBundle && { workflowsPath: fileURLToPath(new URL(file, import.meta.url)) }),
    ...options,
    activities: activitiesOf({ agent, store, env }, activity),
  });
}

function activitiesOf(host: Host, { Context, ApplicationFailure }: typeof import("@temporalio/activity")): Activities {
  return {
    async halyardCarryOut(ticket, { isCancelled }) {
      const context = Context.current();
      const controller = new AbortController();
      // Temporal also cancels when a worker shuts down or has been silent. Aborting then would end the run for good.
      const stopListening = onAbort(context.cancellationSignal, () => {
        if (context.cancellationDetails?.cancelRequested) controller.abort();
      });
      const intervalMs = Math.min(
        (context.info.heartbeatTimeoutMs ?? 0) / BEATS_PER_TIMEOUT,
        MAX_HEARTBEAT_INTERVAL_MS,
      );
      const heartbeat = setInterval(() => context.heartbeat(), intervalMs);
      try {
        const handoff = new Handoff(host.store, ticket);
        context.heartbeat();
        if (isCancelled || (await handoff.isCancelled())) controller.abort();
        const order = await handoff.order();
        if (order) await handoff.settle(await carryOut(host, handoff.session, order, controller.signal));
        const outcome = await handoff.outcome();
        if (!outcome) {
          const message = "The order is not in this worker's store: the session was deleted, or the stores differ.";
          throw ApplicationFailure.nonRetryable(message);
        }
        // The error's own message may quote the conversation.
        if (outcome.error) throw ApplicationFailure.nonRetryable(outcome.error.code, RUN_FAILED);
        return outcome.summary.status;
      } finally {
        clearInterval(heartbeat);
        stopListening();
      }
    },
  };
}
