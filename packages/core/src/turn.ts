import type { ToolBatch } from "./deps.js";
import { wrapped } from "./extension.js";
import type { Failure } from "./failure.js";
import type { ModelRequest } from "./model.js";
import type { Outbox } from "./outbox.js";
import { aroundModel } from "./points.js";
import { isCutOff, type Reply } from "./reply.js";
import { attemptOnce, type ReplySink, type Sample, type Sampled } from "./sample.js";
import type { RunScope } from "./scope.js";
import { type Charge, NO_CHARGE } from "./usage.js";

/** A request that has been logged, and whose reply has been neither kept nor discarded. */
interface OpenAttempt {
  readonly number: number;
  readonly model: string;
  charge: Charge;
}

const SUPERSEDED: Failure = { kind: "aborted", message: "The attempt was replaced by another." };

/** The conversation's current request and the tool calls that it gives rise to. */
export class Turn {
  readonly #run: RunScope;
  readonly #sink: ReplySink;
  readonly #sample: (sample: Sample) => Promise<Sampled>;
  #attempt: OpenAttempt | undefined;
  #batch: ToolBatch | undefined;

  constructor(run: RunScope, outbox: Outbox) {
    this.#run = run;
    this.#sample = wrapped(run.handlers(aroundModel), (sample) => this.#tryOnce(sample), run);
    this.#sink = {
      onDelta: (type, text) => text && run.emit({ type, text }),
      onCall: (call) => this.#openBatch().offer(call),
      backpressure: () => (outbox.isFull ? outbox.drained() : undefined),
    };
  }

  sample(request: ModelRequest): Promise<Sampled> {
    return this.#sample({ request, purpose: "turn", signal: this.#run.signal });
  }

  /** Logs the reply, which makes it history and lets its writes run. */
  keep({ content, ...reply }: Reply): Promise<void> {
    const run = this.#run;
    const { number, model, charge } = this.#attempt ?? {
      // An `aroundModel` handler answered without a request.
      number: run.view.attempt,
      model: run.settings.model,
      charge: NO_CHARGE,
    };
    this.#attempt = undefined;
    const message = { role: "assistant", content } as const;
    return run.append({ type: "message", origin: "model", message, attempt: number, model, ...reply, ...charge });
  }

  /** Cancels what the attempt started, and leaves nothing of it in history. */
  async discard(failure: Failure): Promise<void> {
    const batch = this.#batch;
    this.#batch = undefined;
    await batch?.cancel();
    const attempt = this.#attempt;
    if (!attempt) return;
    this.#attempt = undefined;
    await this.#run.append({ type: "attempt_discarded", attempt: attempt.number, failure, ...attempt.charge });
  }

  async runTools(): Promise<void> {
    if (this.#batch || this.#run.view.openCalls.length > 0) await this.#openBatch().finish();
    this.#batch = undefined;
  }

  #openBatch(): ToolBatch {
    this.#batch ??= this.#run.deps.openTools(this.#run);
    return this.#batch;
  }

  async #tryOnce(sample: Sample): Promise<Sampled> {
    const run = this.#run;
    const { model, maxOutputTokens } = sample.request;
    if (this.#attempt) await this.discard(SUPERSEDED);
    const attempt: OpenAttempt = { number: run.view.attempt + 1, model, charge: NO_CHARGE };
    this.#attempt = attempt;
    await run.append({ type: "request_started", attempt: attempt.number, model, maxOutputTokens });

    const sampled = await attemptOnce(sample, run, this.#sink);
    attempt.charge = sampled.charge;
    // Whether a cut-off reply is kept is for recovery to say.
    const mayBeKept = sampled.reply !== undefined && isCutOff(sampled.reply.stopReason);
    if (sampled.failure && !mayBeKept) await this.discard(sampled.failure);
    return sampled;
  }
}
