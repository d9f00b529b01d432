import { Readable } from "node:stream";
import { json } from "node:stream/consumers";
import type { ReadableStream as WebStream } from "node:stream/web";
import { type Failure, ModelError, type ModelReply, messageOf, type StreamEvent } from "@halyard/core";
import { apiFailure } from "./api-failure.js";
import { EventStream } from "./event-stream.js";
import { type HeaderReader, rateLimitsOf } from "./rate-limits.js";

export type Sent = Promise<ModelReply | AsyncIterable<StreamEvent>>;

// Without a timeout of its own, the SDK refuses long replies that are not streamed.
export const WHOLE_REPLY_TIMEOUT_MS = 60 * 60 * 1000;

const MAX_WHOLE_REPLY_BYTES = 64 * 1024 * 1024;

/** Throws `invalid_response` past `maxBytes`, and the rest is never read. */
export async function* atMost(body: Readable, maxBytes: number): AsyncIterable<Uint8Array> {
  let bytes = 0;
  for await (const chunk of body as AsyncIterable<Uint8Array>) {
    bytes += chunk.length;
    if (bytes > maxBytes)
      throw new ModelError({ kind: "invalid_response", message: `The reply is over ${maxBytes} bytes.` });
    yield chunk;
  }
}

export function bodyOf({ body }: Response): Readable {
  return body ? Readable.fromWeb(body as WebStream) : Readable.from([]);
}

export function isEventStream(header: HeaderReader): boolean {
  return header("content-type")?.includes("text/event-stream") ?? false;
}

export function eventsOf(body: Readable, header: HeaderReader, onBroken?: () => void): EventStream {
  const limits = rateLimitsOf(header);
  return new EventStream(body, { first: limits ? [{ type: "rate_limit", limits }] : [], onBroken });
}

export async function wholeReply(body: Readable, contentType: string | null | undefined): Promise<ModelReply> {
  try {
    const reply = (await json(atMost(body, MAX_WHOLE_REPLY_BYTES))) as Partial<ModelReply> | null;
    if (Array.isArray(reply?.content)) return reply as ModelReply;
  } catch (cause) {
    if (cause instanceof ModelError) throw cause;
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

export function rethrowClassified(error: unknown): never {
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
