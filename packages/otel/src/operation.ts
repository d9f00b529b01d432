import { type Attributes, type Histogram, type Span, SpanStatusCode } from "@opentelemetry/api";

export interface Problem {
  readonly type: string;
  readonly message?: string | undefined;
}

/** A span and the measurement of its duration, which end together and only once. */
export class Operation {
  readonly span: Span;
  readonly #duration: Histogram;
  readonly #dimensions: Attributes;
  readonly #startedAt = performance.now();
  #stoppedAt: number | undefined;
  #hasEnded = false;

  /** `dimensions` are the attributes that have few enough values for a metric. */
  constructor(span: Span, duration: Histogram, dimensions: Attributes) {
    this.span = span;
    this.#duration = duration;
    this.#dimensions = dimensions;
  }

  get seconds(): number {
    return ((this.#stoppedAt ?? performance.now()) - this.#startedAt) / 1000;
  }

  get hasStopped(): boolean {
    return this.#stoppedAt !== undefined;
  }

  /** The work is over, though its outcome is not known yet. */
  stop(): void {
    this.#stoppedAt ??= performance.now();
  }

  end(attributes: Attributes = {}, problem?: Problem): void {
    if (this.#hasEnded) return;
    this.#hasEnded = true;
    const error = problem && { "error.type": problem.type };
    this.span.setAttributes({ ...attributes, ...error });
    if (problem) this.span.setStatus({ code: SpanStatusCode.ERROR, message: problem.message ?? problem.type });
    this.#duration.record(this.seconds, { ...this.#dimensions, ...error });
    this.span.end(this.#stoppedAt);
  }
}
