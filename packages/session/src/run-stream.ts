import { AgentError, type AgentEvent, onAbort } from "@halyard/core";

const ignore = (): void => {};

/** A run's events. Nothing happens until they are read, and leaving the loop cancels the run. */
export interface RunEvents<Result> extends AsyncIterableIterator<AgentEvent> {
  /** Reads any events that are left, and gives the result. */
  result(): Promise<Result>;
  /** Ends the run, whose last events can still be read. */
  abort(): Promise<void>;
}

export class RunStream<Result> implements RunEvents<Result> {
  readonly #controller = new AbortController();
  readonly #events: AsyncGenerator<AgentEvent, Result, void>;
  readonly #readAhead: Promise<IteratorResult<AgentEvent, Result>>[] = [];
  #draining: Promise<void> | undefined;
  #result: Promise<Result> | undefined;
  #outcome: (() => Result) | undefined;

  constructor(run: (stream: RunStream<Result>) => AsyncGenerator<AgentEvent, Result, void>) {
    this.#events = run(this);
  }

  get signal(): AbortSignal {
    return this.#controller.signal;
  }

  [Symbol.asyncIterator](): this {
    return this;
  }

  next(): Promise<IteratorResult<AgentEvent, Result>> {
    return this.#readAhead.shift() ?? this.#events.next();
  }

  /** Aborts first, because a generator's own `return` would wait for whatever it is awaiting. */
  async return(): Promise<IteratorResult<AgentEvent, undefined>> {
    this.#controller.abort();
    await this.#events.return(undefined as never);
    this.#outcome ??= () => {
      throw new AgentError("aborted", "The loop over the run's events was left, so the run has no result.");
    };
    return { done: true, value: undefined };
  }

  /** Ends the run even if nobody is reading. Its last events wait for the reader. */
  abort(): Promise<void> {
    this.#controller.abort();
    return this.readAhead();
  }

  /** Lets the run go on to its end without waiting for its reader. */
  readAhead(): Promise<void> {
    if (this.#result) return this.#result.then(ignore, ignore);
    this.#draining ??= this.#drain();
    return this.#draining;
  }

  /** Aborts with `signal`, until the returned function is called. */
  follow(signal: AbortSignal | undefined): () => void {
    return onAbort(signal, () => void this.abort());
  }

  /** A generator tells its result only once, and `for await` drops it, so the run leaves it here too. */
  settle(outcome: () => Result): Result {
    this.#outcome = outcome;
    return outcome();
  }

  result(): Promise<Result> {
    this.#result ??= this.#readAll();
    return this.#result;
  }

  async #readAll(): Promise<Result> {
    for (;;) {
      const step = await this.next();
      if (step.done) return this.#outcome ? this.#outcome() : step.value;
    }
  }

  async #drain(): Promise<void> {
    for (let isDone = false; !isDone; ) {
      const step = this.#events.next();
      this.#readAhead.push(step);
      isDone = await step.then(
        ({ done }) => done === true,
        () => true,
      );
    }
  }
}
