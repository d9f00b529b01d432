import type { ClientOptions } from "@anthropic-ai/sdk";
import type { CallModel, ModelReply, StreamEvent } from "@halyard/core";
import { betasFor } from "./host-headers.js";
import { modelTable } from "./models.js";
import { OwnClient } from "./own-client.js";
import type { HeaderReader } from "./rate-limits.js";
import { bodyOf, eventsOf, isEventStream, rethrowClassified, type Sent, WHOLE_REPLY_TIMEOUT_MS } from "./response.js";
import { plainParams, toWireRequest, type WireRequest } from "./wire-request.js";

/** A client of `@anthropic-ai/sdk` or of its cloud packages, from any copy of them. */
export interface AnthropicClient {
  readonly beta: { readonly messages: { create(params: never, options: never): PendingReply } };
}

type PendingReply = PromiseLike<unknown> & { asResponse?(): Promise<Response> };

export type AnthropicOptions = ClientOptions | AnthropicClient;

interface Sender {
  send(wire: WireRequest, signal: AbortSignal): Sent;
}

export async function connect(options: AnthropicOptions): Promise<CallModel> {
  const sender = "beta" in options ? throughClient(options) : await OwnClient.load(options).catch(rethrowClassified);
  const defaultFacts = modelTable();
  return (request, { signal, facts = defaultFacts(request.model) }) =>
    sender.send(toWireRequest(request, facts), signal).catch(rethrowClassified);
}

/** Cloud clients rewrite the body, so they get ordinary parameters. */
function throughClient(client: AnthropicClient): Sender {
  const send: Sender["send"] = async (wire, signal) => {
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
  return { send };
}

async function* classifying(events: AsyncIterable<StreamEvent>): AsyncIterable<StreamEvent> {
  try {
    yield* events;
  } catch (error) {
    rethrowClassified(error);
  }
}
