import { type LogSource, onAbort, systemClock } from "@halyard/core";

/** The death of a lease's owner is the one change that no store can announce. */
const RECHECK_MS = 1000;

/** Waits for a session to change, and misses nothing that happened since the last wait. */
export class Changes {
  #hasChanged = false;
  #wake: (() => void) | undefined;
  #stopWatching: (() => void) | undefined;

  static async of({ store, session }: LogSource): Promise<Changes> {
    const changes = new Changes();
    changes.#stopWatching = await store.watch(session, () => changes.notify());
    return changes;
  }

  notify(): void {
    this.#hasChanged = true;
    this.#wake?.();
  }

  /** `false` if it is only time to look again. Rejects when `signal` aborts. */
  async next(signal?: AbortSignal): Promise<boolean> {
    if (!this.#hasChanged) {
      const stops: (() => void)[] = [];
      await new Promise<void>((wake) => {
        this.#wake = wake;
        stops.push(systemClock.setTimer(RECHECK_MS, wake), onAbort(signal, wake));
      });
      for (const stop of stops) stop();
    }
    signal?.throwIfAborted();
    const hasChanged = this.#hasChanged;
    this.#hasChanged = false;
    return hasChanged;
  }

  close(): void {
    this.#stopWatching?.();
  }
}
