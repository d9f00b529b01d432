import type { IncomingMessage } from "node:http";
import { text } from "node:stream/consumers";
import type { Anthropic, ClientOptions } from "@anthropic-ai/sdk";
import { ModelError } from "@halyard/core";
import { BodyEncoder } from "./body-encoder.js";
import { betasFor } from "./host-headers.js";
import type { HeaderReader } from "./rate-limits.js";
import { atMost, bodyOf, eventsOf, isEventStream, type Sent, WHOLE_REPLY_TIMEOUT_MS, wholeReply } from "./response.js";
import { stockFetchCheck } from "./stock-fetch.js";
import { Endpoint } from "./transport.js";
import { usualHeaders } from "./usual-headers.js";
import type { WireRequest } from "./wire-request.js";

type Sdk = typeof import("@anthropic-ai/sdk/client") & typeof import("@anthropic-ai/sdk/version");

const MAX_ERROR_BYTES = 1024 * 1024;

/** An SDK client made from the host's options, which is given bodies that are already serialised. */
export class OwnClient {
  readonly #sdk: Sdk;
  readonly #client: Anthropic;
  readonly #timeoutMs: number | undefined;
  /** With a fixed key and nothing in the way, the SDK would build the same request every time. */
  readonly #isPlain: boolean;
  readonly #isStockFetch = stockFetchCheck();
  readonly #encoder = new BodyEncoder();
  readonly #endpoints = new Map<string, Endpoint>();
  #needsNewConnection = false;

  static async load(options: ClientOptions): Promise<OwnClient> {
    const [client, version] = await Promise.all([
      import("@anthropic-ai/sdk/client"),
      import("@anthropic-ai/sdk/version"),
    ]);
    return new OwnClient({ ...client, ...version }, options);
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
    if (!this.#isPlain || !this.#isStockFetch()) return this.#fetch(wire, pieces, signal);

    const kind = `${wire.params.stream} ${wire.betas}`;
    const endpoint = this.#endpoints.get(kind) ?? (await this.#buildEndpoint(wire));
    this.#endpoints.set(kind, endpoint);
    if (this.#needsNewConnection) endpoint.closeIdleConnections();
    this.#needsNewConnection = false;
    const onBroken = (): void => {
      // A stall is aborted with a ModelError. Any other abort says nothing about the network.
      if (!signal.aborted || signal.reason instanceof ModelError) this.#needsNewConnection = true;
    };
    const response = await endpoint.post(pieces, signal).catch((error: unknown) => {
      onBroken();
      throw error;
    });
    const { statusCode: status = 0, headers } = response;
    if (status === 200) return replyIn(response, (name) => headers[name] as string | undefined, onBroken);
    if (status >= 400) throw await this.#apiError(status, response);
    // Redirects and the like are rare, and `fetch` knows their rules.
    response.resume();
    return this.#fetch(wire, pieces, signal);
  }

  async #fetch(wire: WireRequest, pieces: Buffer[], signal: AbortSignal): Sent {
    const { path, ...options } = this.#requestOptions(wire);
    const body = Buffer.concat(pieces).toString();
    const fetched = await this.#client.post(path, { ...options, body, signal }).asResponse();
    return replyIn(bodyOf(fetched), (name) => fetched.headers.get(name));
  }

  #requestOptions(wire: WireRequest): { path: string; headers: Record<string, string>; timeout?: number } {
    const betas = betasFor(wire, this.#client);
    return {
      path: wire.betas.length > 0 ? "/v1/messages?beta=true" : "/v1/messages",
      headers: { "content-type": "application/json", ...(betas && { "anthropic-beta": betas.join(",") }) },
      ...(!wire.params.stream && { timeout: this.#timeoutMs ?? WHOLE_REPLY_TIMEOUT_MS }),
    };
  }

  async #buildEndpoint(wire: WireRequest): Promise<Endpoint> {
    const client = this.#client;
    const options = this.#requestOptions(wire);
    // For a whole reply, the SDK also tells the server how long it will wait.
    const usual = wire.params.stream ? usualHeaders(client, this.#sdk.VERSION) : undefined;
    if (usual)
      return new Endpoint(client.buildURL(options.path, null), { ...usual, ...options.headers }, client.timeout);
    const { req, url, timeout } = await client.buildRequest({ method: "post", ...options });
    return new Endpoint(url, Object.fromEntries(req.headers), timeout);
  }

  /** The error that the SDK itself would have thrown. */
  async #apiError(status: number, response: IncomingMessage): Promise<Error> {
    const said = await text(atMost(response, MAX_ERROR_BYTES)).catch(() => "");
    const headers = new Headers(
      Object.entries(response.headers).map(([name, value]): [string, string] => [name, String(value)]),
    );
    try {
      return this.#sdk.Anthropic.APIError.generate(status, JSON.parse(said), undefined, headers);
    } catch {
      return this.#sdk.Anthropic.APIError.generate(status, undefined, said, headers);
    }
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
