import type { Agent, IncomingMessage } from "node:http";
import { Readable } from "node:stream";
import { isRecord, onAbort } from "@halyard/core";

/** One request's way round `fetch`. It rides on the SDK's `fetchOptions`, and brings the response back. */
export interface DirectExchange {
  readonly pieces: readonly Buffer[];
  readonly signal: AbortSignal;
  /** Set after a connection has failed, since those that sit idle beside it may be dead too. */
  readonly needsNewConnection: boolean;
  response?: IncomingMessage;
}

/** Below this, one write costs less than several. */
const SINGLE_WRITE_BYTES = 16 * 1024;

/**
 * Whether `fetch` is Node's own and is set up as Node left it. It costs more than all the rest of a turn,
 * so it is passed by when that changes nothing: a mock, a proxy or a custom CA on it keeps it in use.
 */
export function isStockFetch(): boolean {
  if (!Function.prototype.toString.call(globalThis.fetch).includes("internal/deps/undici")) return false;
  const dispatcher: unknown = Reflect.get(globalThis, Symbol.for("undici.globalDispatcher.1"));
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

/** A `fetch` for the SDK. It sends a `DirectExchange` by Node's global HTTP agent, and all else by `fetch`. */
export async function directFetch(
  url: string | URL | Request,
  init?: RequestInit & { readonly exchange?: DirectExchange },
): Promise<Response> {
  const exchange = init?.exchange;
  if (!exchange) return fetch(url, init);
  const response = await send(String(url), init, exchange);
  const status = response.statusCode ?? 0;
  if (status === 200) {
    exchange.response = response;
    return new Response(null);
  }
  if (status < 400) {
    // Redirects and the like are rare, and `fetch` knows their rules.
    response.resume();
    return fetch(url, { ...init, body: Buffer.concat(exchange.pieces).toString(), signal: exchange.signal });
  }
  const headers = Object.entries(response.headers).map(([name, value]): [string, string] => [name, String(value)]);
  return new Response(Readable.toWeb(response) as ReadableStream, { status, headers });
}

function send(url: string, init: RequestInit, exchange: DirectExchange): Promise<IncomingMessage> {
  const { pieces, signal } = exchange;
  // Importing node:http as a module would load all that it exports lazily.
  const { request, globalAgent } = process.getBuiltinModule(url.startsWith("https:") ? "node:https" : "node:http");
  if (exchange.needsNewConnection) closeIdleConnections(globalAgent, new URL(url));
  const length = pieces.reduce((sum, piece) => sum + piece.length, 0);
  const headers = { ...Object.fromEntries(init.headers as Headers), "content-length": String(length) };
  return new Promise((resolve, reject) => {
    const outgoing = request(url, { method: "POST", headers }, resolve).on("error", reject);
    const cancel = (): void => void outgoing.destroy(new DOMException("The request was aborted.", "AbortError"));
    // The SDK's signal carries its timeout.
    if (init.signal) init.signal.onabort = cancel;
    outgoing.on("close", onAbort(signal, cancel));
    if (length < SINGLE_WRITE_BYTES) return void outgoing.end(Buffer.concat(pieces, length));
    outgoing.cork();
    for (const piece of pieces) outgoing.write(piece);
    outgoing.end();
  });
}

/** Only those to this server: the agent is the host's. */
function closeIdleConnections({ freeSockets }: Agent, { hostname, port, protocol }: URL): void {
  const origin = `${hostname.replace(/^\[|\]$/g, "")}:${port || (protocol === "https:" ? 443 : 80)}:`;
  for (const [name, sockets = []] of Object.entries(freeSockets ?? {})) {
    if (name.startsWith(origin)) for (const socket of [...sockets]) socket.destroy();
  }
}
