import { abortable } from "./abort.js";
import { ReplyAccumulator } from "./accumulator.js";
import { ModelError, messageOf } from "./errors.js";
import { wrapped } from "./extension.js";
import type { Failure } from "./failure.js";
import { isRecord } from "./json.js";
import type { ToolUseBlock } from "./messages.js";
import type { ModelReply, ModelRequest, StreamEvent } from "./model.js";
import { aroundModel } from "./points.js";
import { failureOf, isCutOff, type Reply, ReplyContent } from "./reply.js";
import type { RunScope } from "./scope.js";
import { type Charge, chargeFor, contextTokensAfter } from "./usage.js";

/** One model request, as `aroundModel` handlers see it. Pass `next` a changed copy to change the attempt. */
export interface Sample {
  readonly request: ModelRequest;
  readonly purpose: string;
  /** Nothing waits for it, so it should give up sooner than add load. */
  readonly isBackground?: boolean | undefined;
  /** Abort it with a `ModelError` as the reason to fail the attempt in that way. */
  readonly signal: AbortSignal;
  readonly watcher?: StreamWatcher | undefined;
}

export interface StreamWatcher {
  onEvent(event: StreamEvent): void;
  /** Reading has stopped for a slow consumer, or has gone on. The silence between is not the server's. */
  onBackpressure(isWaiting: boolean): void;
}

/** How an attempt went, and what it cost. A reply that was cut off or refused has both fields. */
export type Sampled = { readonly charge: Charge; readonly cause?: unknown } & (
  | { readonly reply: Reply; readonly failure?: undefined }
  | { readonly reply?: Reply | undefined; readonly failure: Failure }
);

/** Where the conversation's own replies go while they stream. */
export interface ReplySink {
  onDelta(type: "text_delta" | "thinking_delta", text: string): void;
  onCall(call: ToolUseBlock): void;
  /** A promise while the consumer is behind. */
  backpressure(): Promise<void> | undefined;
}

/** A request outside the conversation, such as a summary. It is retried, capped and billed to the run like any other. */
export function sideRequest(run: RunScope, sample: Omit<Sample, "signal"> & Partial<Sample>): Promise<Sampled> {
  const billed = async (attempted: Sample): Promise<Sampled> => {
    const sampled = await attemptOnce(attempted, run);
    const { purpose, request } = attempted;
    if (!run.hasEnded) await run.append({ type: "usage_recorded", purpose, model: request.model, ...sampled.charge });
    return sampled;
  };
  return wrapped(run.handlers(aroundModel), billed, run)({ signal: run.signal, ...sample });
}

/** Calls the model once and assembles its reply. A failure is returned, never thrown. */
export async function attemptOnce(sample: Sample, run: RunScope, sink?: ReplySink): Promise<Sampled> {
  const { request, signal } = sample;
  const content = new ReplyContent((id) => run.view.hasUsedCallId(id), run.view.attempt);
  const accumulator = new ReplyAccumulator((completed) => {
    const call = content.add(completed);
    if (call) sink?.onCall(call);
  });
  const charge = (): Charge => chargeFor(accumulator.header.usage ?? {}, request.model, run.deps.modelFacts);
  try {
    signal.throwIfAborted();
    await abortable(readReply(sample, run, accumulator, sink), signal);
    const { usage = {}, stop_reason, ...response } = accumulator.header;
    const stopReason = stop_reason ?? (content.hasCalls ? "tool_use" : "end_turn");
    const { hasUnfinishedBlock, unfinishedText } = accumulator;
    const reply: Reply = {
      content: isCutOff(stopReason) ? content.salvaged(hasUnfinishedBlock, unfinishedText) : content.whole(),
      stopReason,
      contextTokens: contextTokensAfter(usage, run.deps.modelFacts(request.model)),
      response,
      inputErrors: content.inputErrors,
    };
    const failure = failureOf(reply);
    if (failure) return { reply, failure, charge: charge() };
    if (hasUnfinishedBlock && !isCutOff(stopReason)) throw endedEarly("in the middle of a block");
    return { reply, charge: charge() };
  } catch (thrown) {
    const cause: unknown = signal.aborted ? signal.reason : thrown;
    return { failure: classify(cause, signal), cause, charge: charge() };
  }
}

async function readReply(
  sample: Sample,
  run: RunScope,
  accumulator: ReplyAccumulator,
  sink?: ReplySink,
): Promise<void> {
  const { request, purpose, signal, watcher } = sample;
  const source = await run.deps.callModel(request, { signal, purpose, facts: run.deps.modelFacts(request.model) });
  for await (const event of eventsOf(source)) {
    // The attempt is over by now, and a model that ignores its signal must not reach the next one.
    if (signal.aborted) return;
    watcher?.onEvent(event);
    if (event.type === "rate_limit") run.emit(event);
    if (sink) showDeltas(event, sink);
    accumulator.add(event);
    const consumerCaughtUp = sink?.backpressure();
    if (!consumerCaughtUp) continue;
    watcher?.onBackpressure(true);
    await consumerCaughtUp;
    watcher?.onBackpressure(false);
  }
  if (!accumulator.isStopped) throw endedEarly("before the reply was complete");
}

function eventsOf(source: ModelReply | AsyncIterable<StreamEvent>): Iterable<StreamEvent> | AsyncIterable<StreamEvent> {
  if (isRecord(source) && Symbol.asyncIterator in source) return source as AsyncIterable<StreamEvent>;
  const content: unknown = isRecord(source) && source.content;
  if (typeof content === "string" || Array.isArray(content)) {
    return [{ type: "message_start", message: source as ModelReply }, { type: "message_stop" }];
  }
  const message = "callModel must return a reply with `content`, or an async iterable of stream events.";
  throw new ModelError({ kind: "invalid_response", message });
}

function showDeltas(event: StreamEvent, sink: ReplySink): void {
  if (event.type === "content_block_delta") {
    const { delta } = event;
    if (event.replayed) return;
    if (delta?.type === "text_delta") sink.onDelta("text_delta", delta.text);
    else if (delta?.type === "thinking_delta") sink.onDelta("thinking_delta", delta.thinking);
    return;
  }
  // Text can also arrive whole, and a consumer should not need to know.
  const whole = event.type === "message_start" ? event.message?.content : undefined;
  if (typeof whole === "string") return sink.onDelta("text_delta", whole);
  const blocks = event.type === "content_block_start" ? [event.content_block] : whole;
  for (const block of Array.isArray(blocks) ? blocks : []) {
    if (block?.type === "text") sink.onDelta("text_delta", block.text);
    else if (block?.type === "thinking") sink.onDelta("thinking_delta", block.thinking);
  }
}

function endedEarly(where: string): ModelError {
  return new ModelError({ kind: "stream_broken", message: `The stream ended ${where}.` });
}

function classify(cause: unknown, signal: AbortSignal): Failure {
  if (cause instanceof ModelError) return cause.failure;
  if (signal.aborted) return { kind: "aborted", message: "The request was aborted." };
  return { kind: "model_failed", message: messageOf(cause) };
}
