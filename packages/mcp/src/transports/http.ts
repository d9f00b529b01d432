import { systemClock } from "@halyard/core";
import {
  type FetchLike,
  INTERNAL_ERROR,
  type JSONRPCMessage,
  SSEClientTransport,
  SseError,
  StreamableHTTPClientTransport,
  type Transport,
} from "@modelcontextprotocol/client";
import { MAX_MESSAGE_BYTES, MESSAGE_TOO_LARGE } from "../limits.js";
import { waitAtMost } from "../waiting.js";
import type { TransportContext } from "./context.js";

type SendOptions = Parameters<StreamableHTTPClientTransport["send"]>[1];

const GOODBYE_MS = 500;

/** The code of the answer that stands in for one which can no longer come. */
export const STREAM_ENDED = INTERNAL_ERROR - 1000;

class HttpTransport extends StreamableHTTPClientTransport {
  #closing: Promise<void> | undefined;

  /** The client would wait out its timeout for a request whose stream has ended for good. */
  override send(message: JSONRPCMessage, options?: SendOptions): Promise<void> {
    if (!("method" in message && "id" in message && typeof message.id === "number"))
      return super.send(message, options);
    const error = { code: STREAM_ENDED, message: "the connection broke before it answered" };
    // After a real answer the id is no longer known, and this one is ignored.
    const onRequestStreamEnd = (): void => this.onmessage?.({ jsonrpc: "2.0", id: message.id, error });
    return super.send(message, { ...options, onRequestStreamEnd });
  }

  override close(): Promise<void> {
    this.#closing ??= waitAtMost(GOODBYE_MS, this.terminateSession(), systemClock).then(() => super.close());
    return this.#closing;
  }
}

export function httpTransport(
  type: "http" | "sse",
  url: string,
  headers: Record<string, string>,
  { authProvider, fail }: TransportContext,
): Transport {
  const fetch = sharingRefreshes(bounded(() => fail(MESSAGE_TOO_LARGE)));
  // Not as `requestInit`, from where they would also go to whatever authorization server this one names.
  const withHeaders: FetchLike = (target, init) => {
    if (new URL(target).origin !== new URL(url).origin) return fetch(target, init);
    return fetch(target, { ...init, headers: { ...headers, ...Object.fromEntries(new Headers(init?.headers)) } });
  };
  const options = { fetch: withHeaders, ...(authProvider && { authProvider }) };
  if (type === "http") return new HttpTransport(new URL(url), options);
  const transport = new SSEClientTransport(new URL(url), options);
  // The stream would open again by itself, as a session that was never initialized. A 401 fails `start`.
  transport.onerror = (error) => {
    if (error instanceof SseError && error.code !== 401) fail(`its event stream failed (${error.message})`);
  };
  return transport;
}

/** `fetch`, with a limit on each body or, in an event stream, on each event. */
function bounded(onExcess: () => void): FetchLike {
  return async (url, init) => {
    const response = await fetch(url, init);
    const { body, headers } = response;
    const isKnownSmall = Number(headers.get("content-length") ?? Infinity) <= MAX_MESSAGE_BYTES;
    if (!body || (isKnownSmall && !headers.has("content-encoding"))) return response;
    const isStream = headers.get("content-type")?.includes("text/event-stream");
    let bytes = 0;
    const counter = new TransformStream<Uint8Array, Uint8Array>({
      transform(chunk, controller) {
        bytes += chunk.length;
        if (bytes > MAX_MESSAGE_BYTES) {
          onExcess();
          return controller.error(new Error(MESSAGE_TOO_LARGE));
        }
        const view = Buffer.from(chunk.buffer, chunk.byteOffset, chunk.length);
        if (isStream && (view.includes("\n\n") || view.includes("\n\r\n"))) bytes = 0;
        controller.enqueue(chunk);
      },
    });
    return new Response(body.pipeThrough(counter), response);
  };
}

/** Parallel calls find a token expired together, and a refresh token may be good for one use only. */
function sharingRefreshes(send: FetchLike): FetchLike {
  const pending = new Map<string, Promise<Response>>();
  return async (url, init) => {
    const token = init?.body instanceof URLSearchParams && init.body.get("refresh_token");
    if (!token) return send(url, init);
    const response = pending.get(token) ?? send(url, init).finally(() => pending.delete(token));
    pending.set(token, response);
    return (await response).clone();
  };
}
