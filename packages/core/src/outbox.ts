import { type Deferred, deferred } from "./deferred.js";
import type { AgentEvent } from "./events.js";

/** The model's stream is not read while this many events wait. */
const HIGH_WATER_EVENTS = 64;
/** Tools cannot be held back, so past this many their progress is dropped. */
const MAX_EVENTS_FOR_PROGRESS = 1024;

/** Events on their way from concurrent work to the one consumer of `query()`. */
export class Outbox {
  #events: AgentEvent[] = [];
  #taken = 0;
  #arrival: Deferred<void> | undefined;
  #drain: Deferred<void> | undefined;
  #isAbandoned = false;

  get isFull(): boolean {
    return this.#events.length - this.#taken >= HIGH_WATER_EVENTS;
  }

  push(event: AgentEvent): void {
    if (this.#isAbandoned) return;
    if (this.#events.length - this.#taken >= MAX_EVENTS_FOR_PROGRESS && isProgress(event)) return;
    this.#events.push(event);
    this.wake();
  }

  take(): AgentEvent | undefined {
    if (this.#taken < this.#events.length) return this.#events[this.#taken++];
    this.#empty();
    return undefined;
  }

  /** Resolves at the next `push` or `wake`. */
  arrival(): Promise<void> {
    this.#arrival = deferred();
    return this.#arrival.promise;
  }

  wake(): void {
    this.#arrival?.resolve();
    this.#arrival = undefined;
  }

  drained(): Promise<void> {
    this.#drain ??= deferred();
    return this.#drain.promise;
  }

  /** The consumer has left, so nothing may wait for it. */
  abandon(): void {
    this.#isAbandoned = true;
    this.#empty();
  }

  #empty(): void {
    if (this.#taken > 0 || this.#isAbandoned) this.#events = [];
    this.#taken = 0;
    this.#drain?.resolve();
    this.#drain = undefined;
  }
}

function isProgress(event: AgentEvent): boolean {
  if (event.type === "child_event") return !("seq" in event.event);
  return event.type === "tool_progress";
}
