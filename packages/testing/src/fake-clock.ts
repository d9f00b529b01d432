import { setImmediate as nextTurn } from "node:timers/promises";
import { type Clock, sleepOn, systemClock } from "@halyard/core";

export interface FakeClock extends Clock {
  /** Moves time on, and lets what each timer sets off run before the next is due. */
  advance(elapsedMs: number): Promise<void>;
  /** The length of every `sleep` so far. */
  readonly sleeps: readonly number[];
  readonly pendingTimers: number;
}

export interface FakeClockOptions {
  /** Epoch milliseconds. Default: the start of 2027. */
  readonly now?: number;
  /** A `sleep` moves time on by itself. A deadline then also fires in real time, so a hung tool still times out. */
  readonly skipWaits?: boolean;
}

interface Timer {
  readonly dueAt: number;
  readonly fire: () => void;
}

/** A clock that stands still until it is advanced. */
export function fakeClock({ now: start = Date.UTC(2027, 0, 1), skipWaits = false }: FakeClockOptions = {}): FakeClock {
  let now = start;
  const timers = new Set<Timer>();
  const sleeps: number[] = [];

  function setTimer(delayMs: number, onTime: () => void): () => void {
    const cancel = (): void => {
      timers.delete(timer);
      cancelReal?.();
    };
    const fire = (): void => {
      cancel();
      // A deadline that fires in real time has passed on this clock too.
      now = Math.max(now, timer.dueAt);
      onTime();
    };
    const timer = { dueAt: now + delayMs, fire };
    const cancelReal = skipWaits ? systemClock.setTimer(delayMs, fire) : undefined;
    timers.add(timer);
    return cancel;
  }

  /** Stops short if `signal` aborts on the way, as a sleep that is cut off would. */
  async function advanceTo(target: number, signal?: AbortSignal): Promise<void> {
    for (await nextTurn(); !signal?.aborted; await nextTurn()) {
      const [next] = [...timers].filter(({ dueAt }) => dueAt <= target).sort((a, b) => a.dueAt - b.dueAt);
      now = Math.max(now, next?.dueAt ?? target);
      if (!next) return;
      next.fire();
    }
  }

  return {
    now: () => now,
    setTimer,
    async sleep(delayMs, signal) {
      sleeps.push(delayMs);
      await (skipWaits ? advanceTo(now + delayMs, signal) : sleepOn({ setTimer }, delayMs, signal));
      signal?.throwIfAborted();
    },
    advance: (elapsedMs) => advanceTo(now + elapsedMs),
    sleeps,
    get pendingTimers() {
      return timers.size;
    },
  };
}
