import { Readable } from "node:stream";
import { json } from "node:stream/consumers";
import type { ReadableStream as WebStream } from "node:stream/web";
import type { Anthropic, ClientOptions } from "@anthropic-ai/sdk";
import { type CallModel, type Failure, ModelError, type ModelReply, messageOf, type StreamEvent } from "@halyard/core";
import { apiFailure } from "./api-failure.js";
import { BodyEncoder } from "./body-encoder.js";
import { EventStream } from "./event-stream.js";
import { hostBetas } from "./host-betas.js";
import { modelTable } from "./models.js";
import { type HeaderReader, rateLimitsOf } from "./rate-limits.js";
import { type DirectExchange, directFetch, isStockFetch } from "./transport.js";
import { plainParams, toWireRequest, type WireRequest } from "./wire-request.js";

/** A client of `@anthropic-ai/sdk` or of its cloud packages, from any copy of them. */
export interface AnthropicClient {
  readonly beta: { readonly messages: { create(params: never, options: never): PendingReply } };
}

type PendingReply = PromiseLike<unknown> & { asResponse?(): Promise<Response> };

export type AnthropicOptions = ClientOptions | AnthropicClient;

type Sent = Promise<ModelReply | AsyncIterable<StreamEvent>>;

// Without a timeout of its own, the SDK refuses long replies that are not streamed.
const WHOLE_REPLY_TIMEOUT_MS = 60 * 60 * 1000;
const NO_BODY = new Uint8Array(1);

export function connect(options: AnthropicOptions): CallModel {
  const send = "beta" in options ? throughClient(options) : throughOwnClient(options);
  const defaultFacts = modelTable();
  return (request, { signal, facts = defaultFacts(request.model) }) =>
    send(toWireRequest(request, facts), signal).catch(rethrowClassified);
}

function throughOwnClient(options: ClientOptions): (wire: WireRequest, signal: AbortSignal) => Sent {
  const encoder = new BodyEncoder();
  const isCustomised = Boolean(options.fetch || options.fetchOptions || options.middleware?.length);
  let loading: Promise<Anthropic> | undefined;
  let needsNewConnection = false;

  return async (wire, signal) => {
    loading ??= import("@anthropic-ai/sdk").then(
      (sdk) => new sdk.Anthropic({ logLevel: "off", ...options, fetch: options.fetch ?? directFetch, maxRetries: 0 }),
    );
    const client = await loading;
    const pieces = encoder.encode(wire);
    const isDirect = !isCustomised && isStockFetch();
    const exchange: DirectExchange | undefined = isDirect ? { pieces, signal, needsNewConnection } : undefined;
    needsNewConnection = false;
    const onBroken = (): void => {
      // A stall is aborted with a ModelError. Any other abort says nothing about the network.
      if (!signal.aborted || signal.reason instanceof ModelError) needsNewConnection = true;
    };
    const response = await client
      .post(wire.betas.length > 0 ? "/v1/messages?beta=true" : "/v1/messages", {
        headers: { "content-type": "application/json", "anthropic-beta": betasFor(wire, client)?.join(",") },
        ...(exchange
          ? { body: NO_BODY, fetchOptions: { exchange } as object }
          : { body: Buffer.concat(pieces).toString(), signal }),
        ...(!wire.params.stream && { timeout: options.timeout ?? WHOLE_REPLY_TIMEOUT_MS }),
      })
      .asResponse()
      .catch((error: unknown) => {
        if (sdkFailure(error)?.status === undefined) onBroken();
        throw error;
      });

    const direct = exchange?.response;
    const header: HeaderReader = (name) =>
      direct ? (direct.headers[name] as string | undefined) : response.headers.get(name);
    const body = direct ?? bodyOf(response);
    if (isEventStream(header)) return eventsOf(body, header, onBroken);
    return wholeReply(body.once("error", onBroken), header("content-type"));
  };
}

/** With none of ours, the host's header is left to the SDK. */
function betasFor({ betas }: WireRequest, client: object): string[] | undefined {
  return betas.length > 0 ? [...new Set([...hostBetas(client), ...betas])] : undefined;
}

function bodyOf({ body }: Response): Readable {
  return body ? Readable.fromWeb(body as WebStream) : Readable.from([]);
}

function isEventStream(header: HeaderReader): boolean {
  return header("content-type")?.includes("text/event-stream") ?? false;
}

function eventsOf(body: Readable, header: HeaderReader, onBroken?: () => void): EventStream {
  const limits = rateLimitsOf(header);
  return new EventStream(body, { first: limits ? [{ type: "rate_limit", limits }] : [], onBroken });
}

async function wholeReply(body: Readable, contentType: string | null | undefined): Promise<ModelReply> {
  try {
    const reply = (await json(body)) as Partial<ModelReply> | null;
    if (Array.isArray(reply?.content)) return reply as ModelReply;
  } catch (cause) {
    if (!(cause instanceof SyntaxError)) {
      throw new ModelError(
        { kind: "connection_failed", message: `The reply broke off: ${messageOf(cause)}` },
        { cause },
      );
    }
  }
  const message = `The server sent ${contentType ?? "something"} that is not a message. Check \`anthropic.baseURL\`.`;
  throw new ModelError({ kind: "invalid_response", message });
}

/** Cloud clients rewrite the body, so they get ordinary parameters. */
function throughClient(client: AnthropicClient): (wire: WireRequest, signal: AbortSignal) => Sent {
  return async (wire, signal) => {
    const betas = betasFor(wire, client);
    const params = { ...plainParams(wire), ...(betas && { betas }) };
    const options = { signal, maxRetries: 0, ...(!wire.params.stream && { timeout: WHOLE_REPLY_TIMEOUT_MS }) };
    const pending = client.beta.messages.create(params as never, options as never);
    // The SDK hides pings, without which silent thinking looks like a stall. It decodes only what is not plain events.
    const response = wire.params.stream ? await pending.asResponse?.() : undefined;
    const header: HeaderReader = (name) => response?.headers.get(name);
    if (response && isEventStream(header)) return eventsOf(bodyOf(response), header);
    const answer = await pending;
    return wire.params.stream ? classifying(answer as AsyncIterable<StreamEvent>) : (answer as ModelReply);
  };
}

async function* classifying(events: AsyncIterable<StreamEvent>): AsyncIterable<StreamEvent> {
  try {
    yield* events;
  } catch (error) {
    rethrowClassified(error);
  }
}

function rethrowClassified(error: unknown): never {
  const failure = error instanceof ModelError ? undefined : sdkFailure(error);
  throw failure ? new ModelError(failure, { cause: error }) : error;
}

/** Goes by name and shape, since the error may come from another copy of the SDK. */
function sdkFailure(error: unknown): Failure | undefined {
  const { name, status, error: body, headers } = Object(error) as Record<string, unknown>;
  if (name === "APIConnectionError" || name === "APIConnectionTimeoutError") {
    return { kind: "connection_failed", message: messageOf(error) };
  }
  if (name === "CredentialsError") {
    const message = `No usable credentials. Set ANTHROPIC_API_KEY, or pass \`anthropic: { apiKey }\`. ${messageOf(error)}`;
    return { kind: "authentication_failed", message };
  }
  if (typeof status !== "number" && !body) return undefined;
  const response = { status: status as number | undefined, body, headers: headers as Headers | undefined };
  return apiFailure({ ...response, fallbackMessage: messageOf(error) });
}
