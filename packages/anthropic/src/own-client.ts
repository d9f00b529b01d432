import type { IncomingMessage } from "node:http";
import { text } from "node:stream/consumers";
import type { Anthropic, ClientOptions } from "@anthropic-ai/sdk";
import { ModelError } from "@halyard/core";
import { BodyEncoder } from "./body-encoder.js";
import { betasFor } from "./host-betas.js";
import type { HeaderReader } from "./rate-limits.js";
import { atMost, bodyOf, eventsOf, isEventStream, type Sent, WHOLE_REPLY_TIMEOUT_MS, wholeReply } from "./response.js";
import { isStockFetch } from "./stock-fetch.js";
import { Endpoint } from "./transport.js";
import type { WireRequest } from "./wire-request.js";

type Sdk = typeof import("@anthropic-ai/sdk");

const MAX_ERROR_BYTES = 1024 * 1024;

/** An SDK client made from the host's options, which is given bodies that are already serialised. */
export class OwnClient {
  readonly #sdk: Sdk;
  readonly #client: Anthropic;
  readonly #timeoutMs: number | undefined;
  /** With a fixed key and nothing in the way, the SDK would build the same request every time. */
  readonly #isPlain: boolean;
  readonly #encoder = new BodyEncoder();
  readonly #endpoints = new Map<string, Endpoint>();
  #needsNewConnection = false;

  static async load(options: ClientOptions): Promise<OwnClient> {
    return new OwnClient(await import("@anthropic-ai/sdk"), options);
  }

  private constructor(sdk: Sdk, options: ClientOptions) {
    this.#sdk = sdk;
    // Looked up at each request, since a mock may replace it later.
    const currentFetch: typeof fetch = (url, init) => fetch(url, init);
    this.#client = new sdk.Anthropic({
      logLevel: "off",
      ...options,
      fetch: options.fetch ?? currentFetch,
      maxRetries: 0,
    });
    this.#timeoutMs = options.timeout;
    const isCustomised = options.fetch || options.fetchOptions || options.middleware?.length || options.logLevel;
    this.#isPlain = !isCustomised && Boolean(this.#client.apiKey ?? this.#client.authToken);
  }

  async send(wire: WireRequest, signal: AbortSignal): Sent {
    const pieces = this.#encoder.encode(wire);
    const response = this.#isPlain && isStockFetch() ? await this.#postDirectly(wire, pieces, signal) : undefined;
    if (response)
      return replyIn(response, (name) => response.headers[name] as string | undefined, this.#onBroken(signal));

    const { path, ...options } = this.#requestOptions(wire);
    const body = Buffer.concat(pieces).toString();
    const fetched = await this.#client.post(path, { ...options, body, signal }).asResponse();
    return replyIn(bodyOf(fetched), (name) => fetched.headers.get(name));
  }

  #requestOptions(wire: WireRequest): { path: string; headers: Record<string, string | undefined>; timeout?: number } {
    return {
      path: wire.betas.length > 0 ? "/v1/messages?beta=true" : "/v1/messages",
      headers: { "content-type": "application/json", "anthropic-beta": betasFor(wire, this.#client)?.join(",") },
      ...(!wire.params.stream && { timeout: this.#timeoutMs ?? WHOLE_REPLY_TIMEOUT_MS }),
    };
  }

  /** `undefined` for a redirect or the like: those are rare, and `fetch` knows their rules. */
  async #postDirectly(wire: WireRequest, pieces: Buffer[], signal: AbortSignal): Promise<IncomingMessage | undefined> {
    const kind = `${wire.params.stream} ${wire.betas}`;
    const endpoint = this.#endpoints.get(kind) ?? (await this.#buildEndpoint(wire));
    this.#endpoints.set(kind, endpoint);
    if (this.#needsNewConnection) endpoint.closeIdleConnections();
    this.#needsNewConnection = false;

    const response = await endpoint.post(pieces, signal).catch((error: unknown) => {
      this.#onBroken(signal)();
      throw error;
    });
    const status = response.statusCode ?? 0;
    if (status === 200) return response;
    if (status >= 400) throw await this.#apiError(status, response);
    response.resume();
    return undefined;
  }

  async #buildEndpoint(wire: WireRequest): Promise<Endpoint> {
    const { req, url, timeout } = await this.#client.buildRequest({ method: "post", ...this.#requestOptions(wire) });
    return new Endpoint(url, req.headers, timeout);
  }

  /** The error that the SDK itself would have thrown. */
  async #apiError(status: number, response: IncomingMessage): Promise<Error> {
    const said = await text(atMost(response, MAX_ERROR_BYTES)).catch(() => "");
    const headers = new Headers(
      Object.entries(response.headers).map(([name, value]): [string, string] => [name, String(value)]),
    );
    try {
      return this.#sdk.APIError.generate(status, JSON.parse(said), undefined, headers);
    } catch {
      return this.#sdk.APIError.generate(status, undefined, said, headers);
    }
  }

  #onBroken(signal: AbortSignal): () => void {
    return () => {
      // A stall is aborted with a ModelError. Any other abort says nothing about the network.
      if (!signal.aborted || signal.reason instanceof ModelError) this.#needsNewConnection = true;
    };
  }
}

function replyIn(
  body: ReturnType<typeof bodyOf>,
  header: HeaderReader,
  onBroken = (): void => {},
): Sent | Awaited<Sent> {
  if (isEventStream(header)) return eventsOf(body, header, onBroken);
  return wholeReply(body.once("error", onBroken), header("content-type"));
}
