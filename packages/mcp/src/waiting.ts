import type { Clock } from "@halyard/core";

/** Resolves when `work` settles either way, or after `limitMs`, and leaves no timer behind. */
export function waitAtMost(limitMs: number, work: Promise<unknown>, clock: Clock): Promise<void> {
  return new Promise((resolve) => {
    const cancelTimer = clock.setTimer(limitMs, resolve);
    const finish = (): void => {
      cancelTimer();
      resolve();
    };
    work.then(finish, finish);
  });
}
