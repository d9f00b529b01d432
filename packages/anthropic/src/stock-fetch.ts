import { isRecord } from "@halyard/core";

const DISPATCHER = Symbol.for("undici.globalDispatcher.1");

/**
 * Tells whether `fetch` is Node's own and is set up as Node left it. It costs more than all the rest of a turn,
 * so it is passed by when that changes nothing: a mock, a proxy or a custom CA on it keeps it in use.
 */
export function stockFetchCheck(): () => boolean {
  let seen: { fetch: unknown; dispatcher: unknown; dispatch: unknown; isStock: boolean } | undefined;
  return () => {
    const dispatcher: unknown = Reflect.get(globalThis, DISPATCHER);
    const dispatch = isRecord(dispatcher) && dispatcher.dispatch;
    if (!seen || seen.fetch !== globalThis.fetch || seen.dispatcher !== dispatcher || seen.dispatch !== dispatch) {
      seen = { fetch: globalThis.fetch, dispatcher, dispatch, isStock: isStock(dispatcher) };
    }
    return seen.isStock;
  };
}

function isStock(dispatcher: unknown): boolean {
  if (!Function.prototype.toString.call(globalThis.fetch).includes("internal/deps/undici")) return false;
  if (!isRecord(dispatcher)) return true;
  if (dispatcher.constructor.name !== "Agent") return false;
  if (dispatcher.dispatch !== Object.getPrototypeOf(dispatcher).dispatch) return false;
  const setting = (name: string): unknown => {
    const symbol = Object.getOwnPropertySymbols(dispatcher).find(({ description }) => description === name);
    return symbol && Reflect.get(dispatcher, symbol);
  };
  const [options, factory] = [setting("options"), setting("factory")];
  const isDefault = (value: unknown): boolean => value === undefined || value === Infinity;
  const hasOwnFactory = typeof factory !== "function" || factory.name !== "defaultFactory";
  return !hasOwnFactory && isRecord(options) && Object.values(options).every(isDefault);
}
