import { AgentError, messageOf, onAbort, type Store } from "@halyard/core";
import type { Client } from "@temporalio/client";
import { Handoff, type Order, type Outcome } from "./handoff.js";
import type { halyardRun, Patience, Ticket } from "./workflows.js";

export const DEFAULT_TASK_QUEUE = "halyard";
/** The `type` of the failure that reports a run which has truly failed. */
export const RUN_FAILED = "HalyardRunFailed";

export interface FleetOptions {
  readonly client: Client;
  /** The store that the workers' agents use. */
  readonly store: Store;
  /** Default: "halyard". */
  readonly taskQueue?: string | undefined;
  /** How long a worker may be silent before its runs go to another. Default: 30,000. */
  readonly heartbeatTimeoutMs?: number | undefined;
  /** How many times a run is handed out, so that one which kills its worker does not go round for ever. Default: 20. */
  readonly maxAttempts?: number | undefined;
}

export interface Dispatched {
  readonly workflowId: string;
  /** Waits for the workflow, and meanwhile cancels it on the signal. */
  readonly outcome: () => Promise<Outcome>;
  readonly cancel: () => Promise<void>;
}

export function patienceOf({ heartbeatTimeoutMs = 30_000, maxAttempts = 20 }: Omit<FleetOptions, "store">): Patience {
  for (const [name, value, least] of [
    ["heartbeatTimeoutMs", heartbeatTimeoutMs, 1000],
    ["maxAttempts", maxAttempts, 1],
  ] as const) {
    if (!Number.isSafeInteger(value) || value < least) {
      throw new AgentError("invalid_option", `\`${name}\` must be a whole number from ${least}, and is ${value}.`);
    }
  }
  return { heartbeatTimeoutMs, maxAttempts };
}

/** Leaves the order in the store and starts its workflow, or joins the one that is running. */
export async function dispatch(
  options: FleetOptions,
  ticket: Ticket,
  order: Order,
  signal?: AbortSignal,
): Promise<Dispatched> {
  const { client, store, taskQueue = DEFAULT_TASK_QUEUE } = options;
  const handoff = new Handoff(store, ticket);
  await handoff.place(order);
  if (signal?.aborted) await handoff.cancel();
  const workflowId = `halyard-${order.kind}-${ticket.key}`;
  const workflow = await client.workflow.start<typeof halyardRun>("halyardRun", {
    workflowId,
    taskQueue,
    workflowIdConflictPolicy: "USE_EXISTING",
    args: [ticket, patienceOf(options)],
  });

  async function cancel(): Promise<void> {
    if (await handoff.order()) await handoff.cancel();
    await workflow.cancel().catch((error: Error) => {
      // It has ended by itself.
      if (error.name !== "WorkflowNotFoundError") throw error;
    });
  }

  async function outcome(): Promise<Outcome> {
    let stopListening = (): void => {};
    try {
      await new Promise((resolve, reject) => {
        stopListening = onAbort(signal, () => void cancel().catch(reject));
        workflow.result().then(resolve, reject);
      });
    } catch (error) {
      const cause = rootCauseOf(error);
      if ((cause as { type?: unknown }).type !== RUN_FAILED) {
        const message = `Temporal did not see workflow ${workflowId} through: ${messageOf(cause)}`;
        throw new AgentError("backend_failed", message, { cause: error });
      }
    } finally {
      stopListening();
    }
    const stored = await handoff.outcome();
    if (stored) return stored;
    throw new AgentError("session_not_found", `Session ${ticket.sessionId} was deleted during its run.`);
  }

  return { workflowId, outcome, cancel };
}

function rootCauseOf(error: unknown): unknown {
  return error instanceof Error && error.cause ? rootCauseOf(error.cause) : error;
}
