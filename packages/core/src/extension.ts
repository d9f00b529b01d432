import type { LogEntry } from "./entries.js";
import type { Awaitable } from "./json.js";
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

/** The handlers of a point, in the order of their extensions. */
export type HandlerIndex = <Handle>(point: Point<Handle>) => readonly Handle[];

export function indexHandlers(extensions: readonly Extension[]): HandlerIndex {
  const byPoint = new Map<string, unknown[]>();
  for (const { handlers } of extensions) {
    for (const { point, handle } of handlers) {
      const known = byPoint.get(point);
      if (known) known.push(handle);
      else byPoint.set(point, [handle]);
    }
  }
  return <Handle>(point: Point<Handle>) => (byPoint.get(point.name) ?? []) as Handle[];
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
export async function collectAnswers<Args extends unknown[], Answer>(
  handlers: readonly ((...args: Args) => Awaitable<Answer | undefined>)[],
  ...args: Args
): Promise<Answer[]> {
  const answers = await Promise.all(handlers.map(async (handle) => handle(...args)));
  return answers.filter((answer) => answer !== undefined) as Answer[];
}

/** Nests the handlers around `innermost`, the first one outermost. */
export function wrapped<Input, Output, Scope>(
  handlers: readonly ((input: Input, next: (input: Input) => Promise<Output>, scope: Scope) => Promise<Output>)[],
  innermost: (input: Input) => Promise<Output>,
  scope: Scope,
): (input: Input) => Promise<Output> {
  return handlers.reduceRight<typeof innermost>((next, handle) => (input) => handle(input, next, scope), innermost);
}
