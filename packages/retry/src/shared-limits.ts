import type { Failure, ModelRequest } from "@halyard/core";

/** Waiting requests go this far apart once a limit lifts. After a full round, they double up. */
const SPACING_MS = 50;
const REQUESTS_PER_ROUND = 200;

export interface Wait {
  readonly delayMs: number;
  readonly failure: Failure;
}

/** Why a model runs at standard speed, and until when. */
export interface Slowdown {
  readonly reason: string;
  readonly message: string;
  readonly until: number;
}

interface Limit {
  readonly failure: Failure;
  readonly liftsAt: number;
  waiting: number;
}

/** What the sessions of one agent have learned about its account. */
export class SharedLimits {
  readonly #limits = new Map<string, Limit>();
  readonly #slowdowns = new Map<string, Slowdown>();

  noteRateLimit(request: ModelRequest, { failure, delayMs }: Wait, now: number): void {
    const known = this.#current(request, now);
    const liftsAt = Math.max(now + delayMs, known?.liftsAt ?? 0);
    this.#limits.set(keyOf(request), { failure, liftsAt, waiting: known?.waiting ?? 0 });
  }

  /** Takes a place in the queue behind a rate limit, if one is in force. */
  queue(request: ModelRequest, now: number): Wait | undefined {
    const limit = this.#current(request, now);
    if (!limit) return undefined;
    const place = limit.waiting++ % REQUESTS_PER_ROUND;
    return { failure: limit.failure, delayMs: limit.liftsAt - now + place * SPACING_MS };
  }

  slowDown(model: string, slowdown: Slowdown): void {
    this.#slowdowns.set(model, slowdown);
  }

  slowdown(model: string, now: number): Slowdown | undefined {
    const slowdown = this.#slowdowns.get(model);
    return slowdown && slowdown.until > now ? slowdown : undefined;
  }

  #current(request: ModelRequest, now: number): Limit | undefined {
    const limit = this.#limits.size > 0 ? this.#limits.get(keyOf(request)) : undefined;
    return limit && limit.liftsAt > now ? limit : undefined;
  }
}

/** Each model has its own limits, and so has its fast mode. */
function keyOf({ model, speed = "standard" }: ModelRequest): string {
  return `${speed} ${model}`;
}
