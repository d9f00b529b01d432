import { onAbort } from "./abort.js";

export interface Clock {
  /** Epoch milliseconds. */
  now(): number;
  /** A wait that is meant to pass. Rejects with the signal's reason. */
  sleep(delayMs: number, signal?: AbortSignal): Promise<void>;
  /** A deadline that is usually called off. Returns the function that does so. */
  setTimer(delayMs: number, onTime: () => void): () => void;
}

// A longer delay would overflow the timer and fire at once.
const MAX_TIMER_MS = 2 ** 31 - 1;

export const systemClock: Clock = {
  now: () => Date.now(),
  sleep: (delayMs, signal) => sleepOn(systemClock, delayMs, signal),
  setTimer(delayMs, onTime) {
    const timer = setTimeout(onTime, Math.min(delayMs, MAX_TIMER_MS));
    return () => clearTimeout(timer);
  },
};

export function sleepOn(clock: Pick<Clock, "setTimer">, delayMs: number, signal?: AbortSignal): Promise<void> {
  return new Promise((resolve, reject) => {
    const cancelTimer = clock.setTimer(delayMs, () => {
      stopListening();
      resolve();
    });
    const stopListening = onAbort(signal, () => {
      cancelTimer();
      reject(signal?.reason);
    });
  });
}
