import { abortable, type Deferred, deferred, type Projection, type RunScope } from "@halyard/core";

const NOTE_NAME = "unreported_spend";

/** What the run's broken attempts are presumed to have cost beyond what was reported, in US dollars. */
export const unreportedSpend: Projection<number> = {
  initial: () => 0,
  fold(usd, entry) {
    if (entry.type === "run_started") return 0;
    return entry.type === "noted" && entry.name === NOTE_NAME ? usd + Number(entry.data) : usd;
  },
};

/** The money of one run and all its descendants. */
export class Ledger {
  readonly #root: RunScope;
  readonly #reservations = new Set<{ readonly usd: number }>();
  #countedUsd: number;
  #settlement: Deferred<void> | undefined;

  constructor(root: RunScope) {
    this.#root = root;
    this.#countedUsd = this.#loggedUsd;
  }

  /** A child's spending is counted as it happens and logged by its parent later, so the two are never added. */
  get spentUsd(): number {
    // A failed attempt is logged before it is settled, so the log is only looked at between requests.
    const isLogCurrent = this.#reservations.size === 0 && !this.#root.hasEnded;
    if (isLogCurrent) this.#countedUsd = Math.max(this.#countedUsd, this.#loggedUsd);
    return this.#countedUsd;
  }

  get reservedUsd(): number {
    let total = 0;
    for (const { usd } of this.#reservations) total += usd;
    return total;
  }

  /** Returns the function that replaces the reservation with what the request came to. */
  reserve(usd: number): (reportedUsd: number, unreportedUsd: number) => void {
    const reservation = { usd };
    this.#reservations.add(reservation);
    return (reportedUsd, unreportedUsd) => {
      this.#reservations.delete(reservation);
      this.#countedUsd += reportedUsd + unreportedUsd;
      // A run that has ended needs no note, and a failed store fails the run's next append as well.
      if (unreportedUsd > 0) this.#root.append({ type: "noted", name: NOTE_NAME, data: unreportedUsd }).catch(() => {});
      this.#settlement?.resolve();
      this.#settlement = undefined;
    };
  }

  /** Resolves when a reservation is settled, or `signal` aborts. */
  async nextSettlement(signal: AbortSignal): Promise<void> {
    this.#settlement ??= deferred();
    await abortable(this.#settlement.promise, signal).catch(() => {});
  }

  get #loggedUsd(): number {
    const { view } = this.#root;
    return (view.run?.charge.costUsd ?? 0) + view.state(unreportedSpend);
  }
}
