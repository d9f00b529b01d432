import type { Clock, Sample, Sampled, StreamEvent, StreamWatcher } from "@halyard/core";
import { estimateTextTokens, totalInputTokens } from "@halyard/core";
import type { Quote } from "./quote.js";

/** For output that cannot be seen: thinking that is not shown, and a reply that is not streamed. */
const UNSEEN_TOKENS_PER_MS = 0.1;

/** Watches one attempt. Output is reported only at a reply's end, and is billed also when that never comes. */
export class StreamMeter implements StreamWatcher {
  readonly #sample: Sample;
  readonly #clock: Clock;
  readonly #shown: string[] = [];
  #unseenMs = 0;
  #unseenSince: number | undefined;
  #isOutputReported = false;

  constructor(sample: Sample, clock: Clock) {
    this.#sample = sample;
    this.#clock = clock;
    if (sample.request.stream === false) this.#unseenSince = clock.now();
  }

  onEvent(event: StreamEvent): void {
    if (event.type === "content_block_delta") {
      const { delta } = event;
      if (delta?.type === "text_delta") this.#shown.push(delta.text);
      else if (delta?.type === "input_json_delta") this.#shown.push(delta.partial_json);
      else if (delta?.type === "thinking_delta") this.#shown.push(delta.thinking);
    } else if (event.type === "content_block_start" && event.content_block?.type === "thinking") {
      this.#unseenSince ??= this.#clock.now();
    } else if (event.type === "content_block_stop") {
      this.#endUnseen();
    } else if (event.type === "message_delta" && event.usage?.output_tokens) {
      this.#isOutputReported = true;
    }
    this.#sample.watcher?.onEvent(event);
  }

  onBackpressure(isWaiting: boolean): void {
    this.#sample.watcher?.onBackpressure(isWaiting);
  }

  /** What the attempt is presumed to have cost on top of its reported charge. */
  unreportedUsd({ reply, failure, charge }: Sampled, quote: Quote): number {
    // An error response is free.
    if (reply || this.#isOutputReported || failure?.status !== undefined) return 0;
    const { stream, maxOutputTokens } = this.#sample.request;
    const isInputReported = totalInputTokens(charge.usage) > 0;
    const wasLeftRunning =
      failure?.kind === "stream_stalled" ||
      failure?.kind === "aborted" ||
      (failure?.kind === "connection_failed" && stream === false);
    if (!isInputReported && !wasLeftRunning) return 0;

    this.#endUnseen();
    const madeTokens = estimateTextTokens(this.#shown.join("")) + this.#unseenMs * UNSEEN_TOKENS_PER_MS;
    const outputTokens = Math.max(0, Math.min(madeTokens, maxOutputTokens) - charge.usage.outputTokens);
    return (isInputReported ? 0 : quote.likelyInputUsd) + outputTokens * quote.outputTokenUsd;
  }

  #endUnseen(): void {
    if (this.#unseenSince !== undefined) this.#unseenMs += this.#clock.now() - this.#unseenSince;
    this.#unseenSince = undefined;
  }
}
