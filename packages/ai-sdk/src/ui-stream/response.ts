import { AgentError, type AgentEvent, type ErrorCode, type EventOf } from "@halyard/core";
import type { UIChunk } from "./protocol.js";
import { RunMessage } from "./run-message.js";

export interface UIStreamOptions {
  /** The major version of `ai` in the browser. Default: 7. Version 6 has no chunk that takes text back. */
  readonly sdkVersion?: 6 | 7 | undefined;
  /** What the browser is told of a failure. By default only its code, since a message can hold the server's details. */
  readonly onError?: ((error: unknown) => string) | undefined;
  readonly headers?: Readonly<Record<string, string>> | undefined;
  /** The browser has the message up to the entry with this `seq`, and gets only the rest. */
  readonly after?: number | undefined;
}

const HEADERS = {
  "content-type": "text/event-stream",
  "cache-control": "no-cache",
  "x-vercel-ai-ui-message-stream": "v1",
  "x-accel-buffering": "no",
};

const FINISH_REASONS = { completed: "stop", paused: "tool-calls", limit_reached: "length", aborted: "other" } as const;

/**
 * The first run in `events`, as the stream that `useChat` reads. It goes no faster than the browser,
 * and if that leaves, it leaves the loop over `events`.
 */
export function toUIMessageStreamResponse(events: AsyncIterable<AgentEvent>, options: UIStreamOptions = {}): Response {
  const { sdkVersion = 7, after = 0, onError = describeError } = options;
  if (sdkVersion !== 6 && sdkVersion !== 7) throw new AgentError("invalid_option", "`sdkVersion` must be 6 or 7.");
  const iterator = events[Symbol.asyncIterator]();
  const chunks: UIChunk[] = [];
  let message: RunMessage | undefined;
  let ended: EventOf<"run_ended"> | undefined;
  let seq = 0;
  let isCancelled = false;

  /** Reads until there is something to send, and says whether that is the last of it. */
  async function read(): Promise<boolean> {
    while (chunks.length === 0) {
      const { done, value: event } = await iterator.next();
      if (done) return true;
      if ("seq" in event) seq = event.seq;
      if (message) message.add(event);
      else if (event.type === "run_started") {
        chunks.push({ type: "start", messageId: event.runId });
        message = new RunMessage(event, (chunk) => seq > after && chunks.push(chunk), sdkVersion);
      }
      if (event.type === "run_resumed") ended = undefined;
      if (!message || event.type !== "run_ended") continue;
      ended = event;
      // A replay can go on past a pause.
      if (event.status === "paused") continue;
      await iterator.return?.();
      return true;
    }
    return false;
  }

  function lastChunk(): UIChunk {
    if (!ended) return { type: "error", errorText: "The stream ended before the run did." };
    if (ended.status !== "failed") return { type: "finish", finishReason: FINISH_REASONS[ended.status] };
    return { type: "error", errorText: onError(new AgentError(ended.reason as ErrorCode, ended.message ?? "")) };
  }

  const encoder = new TextEncoder();
  const body = new ReadableStream<Uint8Array>({
    async pull(controller) {
      let isLast = true;
      try {
        isLast = await read();
        if (isLast && !isCancelled) chunks.push(lastChunk());
      } catch (error) {
        chunks.push({ type: "error", errorText: onError(error) });
      }
      if (isCancelled) return;
      const lines = chunks.splice(0).map((chunk) => `data: ${JSON.stringify(chunk)}\n\n`);
      controller.enqueue(encoder.encode(lines.join("") + (isLast ? "data: [DONE]\n\n" : "")));
      if (isLast) controller.close();
    },
    async cancel() {
      isCancelled = true;
      await iterator.return?.();
    },
  });
  return new Response(body, { headers: { ...HEADERS, ...options.headers } });
}

function describeError(error: unknown): string {
  if (!(error instanceof AgentError)) return "The run failed.";
  // A hook words its refusal for the user.
  return error.code === "prompt_blocked" ? error.message : `The run failed: ${error.code}.`;
}
