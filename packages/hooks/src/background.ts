import { type ChildProcess, systemClock } from "@halyard/core";
import { CLOSING_SECONDS } from "./events.js";

/** What an agent's hooks have going that no run waits for. None of it outlives the agent. */
export class Background {
  readonly #controller = new AbortController();
  readonly signal: AbortSignal = this.#controller.signal;
  readonly #work = new Set<Promise<unknown>>();
  readonly #leftRunning = new Set<ChildProcess>();

  /** `work` must end soon after `signal` aborts. */
  track(work: Promise<unknown>): void {
    const settled: Promise<unknown> = work.catch(() => {}).finally(() => this.#work.delete(settled));
    this.#work.add(settled);
  }

  /** A command that has exited may have started something with `&`. */
  adopt(child: ChildProcess): void {
    for (const earlier of this.#leftRunning) if (!earlier.isAlive()) this.#leftRunning.delete(earlier);
    if (child.isAlive()) this.#leftRunning.add(child);
  }

  async close(): Promise<void> {
    const cancelTimer = systemClock.setTimer(CLOSING_SECONDS * 1000, () => this.#controller.abort());
    while (this.#work.size > 0) await Promise.all(this.#work);
    cancelTimer();
    await Promise.all([...this.#leftRunning].map((child) => child.kill()));
  }
}
