import type { Awaitable } from "./awaitable.js";

interface Fanout {
  readonly listeners: Set<() => void>;
  readonly fire: () => void;
}

const OWN_LISTENERS = Symbol("listeners");

/** An `AbortController` that tells `onAbort`'s listeners itself, which costs far less than a real listener. */
export class Aborter {
  readonly #controller = new AbortController();
  readonly #listeners = new Set<() => void>();
  readonly signal: AbortSignal = Object.defineProperty(this.#controller.signal, OWN_LISTENERS, {
    value: this.#listeners,
  });

  abort(reason?: unknown): void {
    if (this.signal.aborted) return;
    this.#controller.abort(reason);
    for (const listener of this.#listeners) listener();
  }
}

// Node warns on the console at the eleventh listener of a signal, and a host may share one among
// hundreds of runs. So each signal gets one real listener, which goes when the last of ours does.
const fanouts = new WeakMap<AbortSignal, Fanout>();

/** Calls `listener` on abort, at once if that has happened. Returns a function that stops listening. */
export function onAbort(signal: AbortSignal | undefined, listener: () => void): () => void {
  if (signal?.aborted) listener();
  if (!signal || signal.aborted) return () => {};
  const own = (signal as { [OWN_LISTENERS]?: Set<() => void> })[OWN_LISTENERS]?.add(listener);
  if (own) return () => void own.delete(listener);
  const { listeners, fire } = fanouts.get(signal) ?? listenTo(signal);
  listeners.add(listener);
  return () => {
    if (!listeners.delete(listener) || listeners.size > 0) return;
    signal.removeEventListener("abort", fire);
    fanouts.delete(signal);
  };
}

function listenTo(signal: AbortSignal): Fanout {
  const listeners = new Set<() => void>();
  const fire = (): void => {
    for (const listener of listeners) listener();
  };
  signal.addEventListener("abort", fire, { once: true });
  fanouts.set(signal, { listeners, fire });
  return { listeners, fire };
}

/** Settles like `work`, or rejects with the signal's reason without waiting for work that ignores it. */
export function abortable<T>(work: Awaitable<T>, signal: AbortSignal): Promise<T> {
  return new Promise((resolve, reject) => {
    const stopListening = onAbort(signal, () => reject(signal.reason));
    Promise.resolve(work).then(
      (value) => {
        stopListening();
        resolve(value);
      },
      (error: unknown) => {
        stopListening();
        reject(error);
      },
    );
  });
}
