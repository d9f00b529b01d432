// Temporal bundles this file for its sandbox, so it may import nothing else at run time.
import { CancellationScope, proxyActivities } from "@temporalio/workflow";

/** All that Temporal is told of a run. The rest is in the store. */
export interface Ticket {
  readonly tenant: string;
  /** The session whose blobs hold the order and the outcome. */
  readonly sessionId: string;
  readonly key: string;
}

export interface Patience {
  readonly heartbeatTimeoutMs: number;
  readonly maxAttempts: number;
}

export interface Activities {
  /** Gives the run's status. */
  halyardCarryOut(ticket: Ticket, options: { readonly isCancelled: boolean }): Promise<string>;
}

/** One run, until it ends or pauses. */
export async function halyardRun(ticket: Ticket, { heartbeatTimeoutMs, maxAttempts }: Patience): Promise<string> {
  const { halyardCarryOut } = proxyActivities<Activities>({
    // Temporal insists on a limit. It is the heartbeat that tells a dead worker from a long run.
    startToCloseTimeout: "365 days",
    heartbeatTimeout: heartbeatTimeoutMs,
    cancellationType: "WAIT_CANCELLATION_COMPLETED",
    retry: { initialInterval: "1s", maximumInterval: "1 minute", maximumAttempts: maxAttempts },
  });
  try {
    return await halyardCarryOut(ticket, { isCancelled: false });
  } catch (error) {
    if (!CancellationScope.current().consideredCancelled) throw error;
    // No worker had the run, or its worker has died. The log must still come to say that it was aborted.
    return CancellationScope.nonCancellable(() => halyardCarryOut(ticket, { isCancelled: true }));
  }
}
