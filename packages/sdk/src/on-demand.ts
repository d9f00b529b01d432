import {
  type Extension,
  type Handler,
  type HandlerIndex,
  indexHandlers,
  type Point,
  type RunScope,
} from "@halyard/core";

interface OnDemand {
  readonly name: string;
  /** Asked at each of `waking` until it has once been true, so keep it trivial. */
  readonly isNeeded: (run: RunScope) => boolean;
  readonly load: () => Promise<Extension>;
  /** Points that take `(input, run)` and may wait. */
  readonly waking: readonly Point<(input: never, run: RunScope) => unknown>[];
  /** Handlers for the points that cannot wait, which stand in until it is loaded. */
  readonly standIns: readonly Handler[];
}

type Handle = (...args: unknown[]) => unknown;

/** An extension that is imported only when a run first needs it. It may have one handler on each point. */
export function onDemand({ name, isNeeded, load, waking, standIns }: OnDemand): Extension {
  let loading: Promise<Extension> | undefined;
  let loaded: HandlerIndex | undefined;
  const handlerOn = (point: string): Handle | undefined => loaded?.<Handle>({ name: point })[0];
  const wake = async (): Promise<void> => {
    loading ??= load();
    const extension = await loading;
    loaded ??= indexHandlers([extension]);
  };
  return {
    name,
    handlers: [
      ...waking.map(({ name: point }) => ({
        point,
        handle(input: unknown, run: RunScope) {
          if (loaded) return handlerOn(point)?.(input, run);
          return isNeeded(run) ? wake().then(() => handlerOn(point)?.(input, run)) : undefined;
        },
      })),
      ...standIns.map(({ point, handle }) => ({
        point,
        handle: (first: unknown, second: unknown) => (handlerOn(point) ?? (handle as Handle))(first, second),
      })),
    ],
    close: async () => (await loading)?.close?.(),
  };
}
