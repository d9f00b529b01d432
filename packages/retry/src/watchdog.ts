import type { RunScope, Sample, StreamEvent, StreamWatcher } from "@halyard/core";
import { Aborter, ModelError, onAbort, warning } from "@halyard/core";
import type { RetryPolicy } from "./policy.js";

/** Fails one attempt whose stream has stalled. An event only notes the time; one timer looks at the notes. */
export class Watchdog implements StreamWatcher {
  hasSeenEvent = false;
  readonly #controller = new Aborter();
  readonly #run: RunScope;
  readonly #outer: StreamWatcher | undefined;
  readonly #idleTimeoutMs: number;
  readonly #progressTimeoutMs: number;
  readonly #stopListening: () => void;
  #cancelTimer: () => void;
  #lastEventAt: number;
  #lastProgressAt: number;
  #pausedAt: number | undefined;
  #hasWarned = false;

  constructor({ request, signal, watcher }: Sample, policy: RetryPolicy, run: RunScope) {
    this.#run = run;
    this.#outer = watcher;
    this.#progressTimeoutMs = policy.progressTimeoutMs;
    // A reply that is not streamed is silent until it is whole.
    this.#idleTimeoutMs = request.stream === false ? policy.progressTimeoutMs : policy.idleTimeoutMs;
    this.#lastEventAt = this.#lastProgressAt = run.deps.clock.now();
    this.#stopListening = onAbort(signal, () => this.#controller.abort(signal.reason));
    this.#cancelTimer = this.#checkIn(Math.min(this.#idleTimeoutMs / 2, this.#progressTimeoutMs));
  }

  get signal(): AbortSignal {
    return this.#controller.signal;
  }

  onEvent(event: StreamEvent): void {
    const now = this.#run.deps.clock.now();
    const gapMs = now - this.#lastEventAt;
    if (gapMs > this.#idleTimeoutMs / 3 && this.hasSeenEvent) {
      this.#run.emit(warning("stream_gap", `The reply's stream went on after a gap of ${seconds(gapMs)}.`));
    }
    this.hasSeenEvent = true;
    this.#hasWarned = false;
    this.#lastEventAt = now;
    if (event.type !== "ping") this.#lastProgressAt = now;
    this.#outer?.onEvent(event);
  }

  onBackpressure(isWaiting: boolean): void {
    const now = this.#run.deps.clock.now();
    const pausedMs = now - (this.#pausedAt ?? now);
    this.#lastEventAt += pausedMs;
    this.#lastProgressAt += pausedMs;
    this.#pausedAt = isWaiting ? now : undefined;
    this.#outer?.onBackpressure(isWaiting);
  }

  close(): void {
    this.#cancelTimer();
    this.#stopListening();
  }

  #checkIn(delayMs: number): () => void {
    return this.#run.deps.clock.setTimer(delayMs, () => this.#check());
  }

  #check(): void {
    const now = this.#pausedAt ?? this.#run.deps.clock.now();
    const silentMs = now - this.#lastEventAt;
    const stuckMs = now - this.#lastProgressAt;
    if (silentMs >= this.#idleTimeoutMs) return this.#fail(`nothing for ${seconds(silentMs)}`);
    if (stuckMs >= this.#progressTimeoutMs) return this.#fail(`no content for ${seconds(stuckMs)}`);
    const warnAfterMs = this.#idleTimeoutMs / 2;
    if (silentMs >= warnAfterMs && !this.#hasWarned) {
      this.#hasWarned = true;
      this.#run.emit(warning("stream_idle", `The server has sent nothing for ${seconds(silentMs)}.`));
    }
    const silenceDueMs = (this.#hasWarned ? this.#idleTimeoutMs : warnAfterMs) - silentMs;
    const dueMs = Math.min(silenceDueMs, this.#progressTimeoutMs - stuckMs);
    this.#cancelTimer = this.#checkIn(this.#pausedAt === undefined ? dueMs : warnAfterMs);
  }

  #fail(what: string): void {
    this.#controller.abort(new ModelError({ kind: "stream_stalled", message: `The server sent ${what}.` }));
  }
}

function seconds(durationMs: number): string {
  return `${Math.round(durationMs / 100) / 10} s`;
}
