import { Aborter, AgentError, type AgentEvent, onAbort } from "@halyard/core";

const ignore = (): void => {};

/** A run's events. Nothing happens until they are read, and leaving the loop cancels the run. */
export interface RunEvents<Result> extends AsyncIterableIterator<AgentEvent> {
  /** Reads any events that are left, and gives the result. */
  result(): Promise<Result>;
  /** Ends the run, whose last events can still be read. */
  abort(): Promise<void>;
}

type Step<Result> = IteratorResult<AgentEvent, Result | undefined>;

/**
 * Work that goes as fast as its events are read. The work hands over its generators with `relay`, and the
 * reader takes from them directly: nested with `yield*`, each level would handle every event again.
 */
export class RunStream<Result> implements RunEvents<Result> {
  readonly #controller = new Aborter();
  readonly #work: () => Promise<Result>;
  readonly #readAhead: Promise<Step<Result>>[] = [];
  #phase: "unread" | "working" | "settled" | "told" = "unread";
  /** Set at the first read. */
  #outcome!: Promise<Result>;
  /** Takes a step of the generator that is being relayed. */
  #readRelayed: (() => Promise<Step<Result>>) | undefined;
  /** Reads that came while the work had nothing to relay, in order. */
  readonly #waiting: (() => void)[] = [];
  /** Set once the reader has left. */
  #left: AgentError | undefined;
  #draining: Promise<void> | undefined;
  #result: Promise<Result> | undefined;

  constructor(work: (stream: RunStream<Result>) => Promise<Result>) {
    this.#work = () => work(this);
  }

  get signal(): AbortSignal {
    return this.#controller.signal;
  }

  [Symbol.asyncIterator](): this {
    return this;
  }

  next(): Promise<Step<Result>> {
    return this.#readAhead.shift() ?? this.#read();
  }

  /** Aborts first, because a generator's own `return` would wait for whatever it is awaiting. */
  async return(): Promise<IteratorResult<AgentEvent, undefined>> {
    this.#left ??= new AgentError("aborted", "The loop over the run's events was left, so the run has no result.");
    this.#controller.abort();
    await this.#read();
    return { done: true, value: undefined };
  }

  /** For the work: gives the reader these events, and resolves with what they return. Rejects if the reader leaves. */
  relay<Returned>(events: AsyncGenerator<AgentEvent, Returned, void>): Promise<Returned> {
    return new Promise((resolve, reject) => {
      const goOn = (): Promise<Step<Result>> => {
        if (this.#readRelayed === read) this.#readRelayed = undefined;
        return this.#read();
      };
      const onStep = (step: IteratorResult<AgentEvent, Returned>): Step<Result> | Promise<Step<Result>> => {
        if (!step.done) return step;
        resolve(step.value);
        return goOn();
      };
      const onError = (error: unknown): Promise<Step<Result>> => {
        reject(error);
        return goOn();
      };
      const read = (): Promise<Step<Result>> =>
        this.#left
          ? events.return(undefined as never).then(() => onError(this.#left), onError)
          : events.next().then(onStep, onError);
      this.#readRelayed = read;
      this.#serveWaiting();
    });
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

  result(): Promise<Result> {
    this.#result ??= this.#readAll();
    return this.#result;
  }

  #read(): Promise<Step<Result>> {
    if (this.#readRelayed) return this.#readRelayed();
    if (this.#phase === "unread" || this.#phase === "working") {
      // This read takes its turn first, since the work may start to read ahead at once.
      const step = new Promise<Step<Result>>((resolve) => this.#waiting.push(() => resolve(this.#read())));
      if (this.#phase === "unread") this.#begin();
      return step;
    }
    // Like a generator, it tells its result or its error once.
    if (this.#phase === "told") return Promise.resolve({ done: true, value: undefined });
    this.#phase = "told";
    return this.#outcome.then(
      (value) => ({ done: true, value }),
      (error: unknown) => (error === this.#left ? { done: true, value: undefined } : Promise.reject(error)),
    );
  }

  #begin(): void {
    const settle = (): void => {
      this.#phase = "settled";
      this.#serveWaiting();
    };
    this.#phase = "working";
    this.#outcome = this.#left ? Promise.reject(this.#left) : this.#work();
    this.#outcome.then(settle, settle);
  }

  #serveWaiting(): void {
    for (const serve of this.#waiting.splice(0)) serve();
  }

  async #readAll(): Promise<Result> {
    while (!(await this.next()).done);
    return this.#outcome;
  }

  async #drain(): Promise<void> {
    for (let isDone = false; !isDone; ) {
      const step = this.#read();
      this.#readAhead.push(step);
      isDone = await step.then(
        ({ done }) => done === true,
        () => true,
      );
    }
  }
}
