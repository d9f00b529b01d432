import { type Awaitable, andThen, mapTogether } from "./awaitable.js";
import type { LogEntry } from "./entries.js";
import type { View } from "./view.js";

/** A place where extensions are consulted. Its documentation says how their answers combine. */
export interface Point<Handle> {
  readonly name: string;
  /** Never set: it carries the handler's type. */
  readonly handle?: Handle;
}

export interface Handler {
  readonly point: string;
  readonly handle: unknown;
}

/** State folded from the log, so that it survives a restart. Read it with `view.state(projection)`. */
export interface Projection<State> {
  initial(): State;
  /** Called once per entry, after the view has taken it in. It may update `state` in place. */
  fold(state: State, entry: LogEntry, view: View): State;
}

/** The one way to add behaviour. An extension serves every session of its agent. */
export interface Extension {
  readonly name: string;
  readonly handlers: readonly Handler[];
  readonly projections?: readonly Projection<unknown>[];
  /** Called when the agent closes. */
  close?(): Awaitable<void>;
}

export function definePoint<Handle>(name: string): Point<Handle> {
  return { name };
}

export function on<Handle>(point: Point<Handle>, handle: NoInfer<Handle>): Handler {
  return { point: point.name, handle };
}

const NONE: readonly never[] = [];

/** The handlers of a point, in the order of their extensions. */
export type HandlerIndex = <Handle>(point: Point<Handle>) => readonly Handle[];

/** With `earlier`, these handlers come after its own. */
export function indexHandlers(extensions: readonly Extension[], earlier: HandlerIndex = () => NONE): HandlerIndex {
  const byPoint = new Map<string, readonly unknown[]>();
  const handlersOn = (point: Point<unknown>): readonly unknown[] => byPoint.get(point.name) ?? earlier(point);
  for (const { handlers } of extensions) {
    for (const { point, handle } of handlers) byPoint.set(point, [...handlersOn({ name: point }), handle]);
  }
  return handlersOn as HandlerIndex;
}

const indexes = new WeakMap<readonly Extension[], HandlerIndex>();

/** Every run of an agent has the same extensions, so they are indexed once. */
export function sharedHandlers(extensions: readonly Extension[]): HandlerIndex {
  const index = indexes.get(extensions) ?? indexHandlers(extensions);
  indexes.set(extensions, index);
  return index;
}

export function isHandled({ name }: Point<unknown>, extensions: readonly Extension[]): boolean {
  return extensions.some(({ handlers }) => handlers.some(({ point }) => point === name));
}

/** Asks the handlers in turn, and stops at the first that answers. */
export async function firstAnswer<Args extends unknown[], Answer>(
  handlers: readonly ((...args: Args) => Awaitable<Answer | undefined>)[],
  ...args: Args
): Promise<Answer | undefined> {
  for (const handle of handlers) {
    const answer = await handle(...args);
    if (answer !== undefined) return answer;
  }
  return undefined;
}

/** Asks all handlers at once, and keeps their answers in order. */
export function collectAnswers<Args extends unknown[], Answer>(
  handlers: readonly ((...args: Args) => Awaitable<Answer | undefined>)[],
  ...args: Args
): Awaitable<Answer[]> {
  const answers = mapTogether(handlers, (handle) => handle(...args));
  return andThen(answers, (all) => all.filter((answer) => answer !== undefined));
}

/** Nests the handlers around `innermost`, the first one outermost. */
export function wrapped<Input, Output, Scope>(
  handlers: readonly ((input: Input, next: (input: Input) => Promise<Output>, scope: Scope) => Promise<Output>)[],
  innermost: (input: Input) => Promise<Output>,
  scope: Scope,
): (input: Input) => Promise<Output> {
  return handlers.reduceRight<typeof innermost>((next, handle) => (input) => handle(input, next, scope), innermost);
}
