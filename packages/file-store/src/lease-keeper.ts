import { AgentError, leaseLost, type SessionKey } from "@halyard/core";

export interface LeaseOptions {
  /** How long a writer may go unheard before another can take its session. Default: 30,000. */
  readonly leaseMs?: number | undefined;
}

const MAX_RENEWAL_INTERVAL_MS = 5_000;

export function leaseMsOf({ leaseMs = 30_000 }: LeaseOptions): number {
  if (Number.isSafeInteger(leaseMs) && leaseMs >= 100) return leaseMs;
  throw new AgentError("invalid_option", `\`leaseMs\` must be a whole number from 100, and is ${leaseMs}.`);
}

export interface KeptLease {
  readonly session: SessionKey;
  readonly leaseMs: number;
  /** `false` if the lease now belongs to someone else. */
  readonly renew: () => Promise<boolean>;
  readonly onLost: ((error: AgentError) => void) | undefined;
}

/** Renews a lease until it ends, and tells its writer once if it is lost. */
export class LeaseKeeper {
  readonly #lease: KeptLease;
  #timer: NodeJS.Timeout | undefined;

  constructor(lease: KeptLease) {
    this.#lease = lease;
    this.#timer = setTimeout(() => void this.#renew(), Math.min(lease.leaseMs / 4, MAX_RENEWAL_INTERVAL_MS)).unref();
  }

  get hasEnded(): boolean {
    return this.#timer === undefined;
  }

  end(): void {
    clearTimeout(this.#timer);
    this.#timer = undefined;
  }

  /** Ends the lease as lost, and gives the error to throw. */
  lose(): AgentError {
    const error = leaseLost(this.#lease.session);
    if (this.hasEnded) return error;
    this.end();
    this.#lease.onLost?.(error);
    return error;
  }

  async #renew(): Promise<void> {
    // A store that cannot be reached says nothing about the lease, and appends are fenced anyway.
    if (await this.#lease.renew().catch(() => true)) this.#timer?.refresh();
    else this.lose();
  }
}
