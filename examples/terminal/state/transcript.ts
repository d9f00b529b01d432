import type { AgentEvent, ContentBlock, EventOf } from "halyard";

const MAX_PROGRESS_CHARS = 2000;

export type Tone = "info" | "warning" | "error";

export interface Call {
  readonly kind: "call";
  readonly id: string;
  readonly toolName: string;
  readonly summary: string;
  /** The end of what it has printed so far. */
  readonly progress: string;
  readonly result?: EventOf<"tool_finished">;
}

export type Item =
  | Call
  | { readonly kind: "prompt" | "reply"; readonly text: string }
  | { readonly kind: "notice"; readonly tone: Tone; readonly text: string };

/** A terminal cannot take back what has scrolled away, so whatever may yet be retracted stays out of `settled`. */
export interface Transcript {
  /** Only ever grows. */
  readonly settled: readonly Item[];
  /** The text of the attempt that is streaming. Missing between attempts. */
  readonly draft?: string | undefined;
  readonly calls: readonly Call[];
  /** Steers that the model has yet to see. */
  readonly steers: readonly { readonly id: string; readonly text: string }[];
}

export const emptyTranscript: Transcript = { settled: [], calls: [], steers: [] };

export function reduceTranscript(transcript: Transcript, event: AgentEvent): Transcript {
  const { calls, steers, draft } = transcript;
  switch (event.type) {
    case "request_started":
      return { ...transcript, draft: "" };
    case "text_delta":
      return { ...transcript, draft: (draft ?? "") + event.text };
    case "attempt_discarded":
      return { ...transcript, draft: undefined, calls: [] };
    case "input_queued":
      if (event.origin !== "user") return transcript;
      return { ...transcript, steers: [...steers, { id: event.inputId, text: typedText(event.content) }] };
    case "message":
      return event.origin === "model" ? withReply(transcript, event) : withPrompt(transcript, event);
    case "tool_started":
      return withCall(transcript, event, () => ({ summary: event.summary }));
    case "tool_progress": {
      const { output = "" } = (event.progress ?? {}) as { output?: string };
      if (!calls.some(({ id }) => id === event.toolUseId)) return transcript;
      return withCall(transcript, event, ({ progress }) => ({
        progress: (progress + output).slice(-MAX_PROGRESS_CHARS),
      }));
    }
    case "tool_finished":
      return settleCalls(withCall(transcript, event, () => ({ result: event })));
    case "retry_scheduled":
      return withNotice(transcript, "warning", `${event.failure.message} Trying again (attempt ${event.attempt}).`);
    case "warning":
      return withNotice(transcript, "warning", event.message);
    case "compacted":
      return event.summary ? withNotice(transcript, "info", "The conversation was summarised.") : transcript;
    case "run_ended":
      return withEnding({ ...transcript, draft: undefined, calls: [] }, event);
    default:
      return transcript;
  }
}

/** A notice that repeats the last item is left out. */
export function withNotice(transcript: Transcript, tone: Tone, text: string): Transcript {
  const last = transcript.settled.at(-1);
  const isRepeat = tone !== "info" && last?.kind === "notice" && last.text === text;
  return isRepeat ? transcript : settle(transcript, { kind: "notice", tone, text });
}

/** What the user wrote, without the reminders and files that were attached to it. */
export function typedText(content: readonly ContentBlock[]): string {
  return textsIn(content).find((text) => !text.startsWith("<system-reminder>")) ?? "";
}

export function textsIn(content: string | readonly ContentBlock[]): string[] {
  return typeof content === "string"
    ? [content]
    : content.flatMap((block) => (block.type === "text" ? block.text : []));
}

function settle(transcript: Transcript, ...items: readonly Item[]): Transcript {
  return items.length === 0 ? transcript : { ...transcript, settled: [...transcript.settled, ...items] };
}

function withPrompt(transcript: Transcript, event: Exclude<EventOf<"message">, { origin: "model" }>): Transcript {
  if (event.origin !== "user") return transcript;
  const steers = transcript.steers.filter(({ id }) => id !== event.inputId);
  return settle({ ...transcript, steers }, { kind: "prompt", text: typedText(event.message.content) });
}

function withReply(transcript: Transcript, { message }: EventOf<"message">): Transcript {
  const text = textsIn(message.content).join("").trim();
  const kept = { ...transcript, draft: undefined };
  return settleCalls(text ? settle(kept, { kind: "reply", text }) : kept);
}

/** A call that was denied finishes without having started. */
function withCall(
  transcript: Transcript,
  { toolUseId: id, toolName }: { readonly toolUseId: string; readonly toolName: string },
  change: (call: Call) => Partial<Call>,
): Transcript {
  const isKnown = transcript.calls.some((call) => call.id === id);
  const fresh: Call = { kind: "call", id, toolName, summary: toolName, progress: "" };
  const calls = isKnown ? transcript.calls : [...transcript.calls, fresh];
  return { ...transcript, calls: calls.map((call) => (call.id === id ? { ...call, ...change(call) } : call)) };
}

/** Reads start while their reply still streams, and are discarded with it. */
function settleCalls(transcript: Transcript): Transcript {
  if (transcript.draft !== undefined) return transcript;
  const { calls } = transcript;
  const shown = calls.filter(({ result, toolName }) => result && (result.isError || toolName !== "TodoWrite"));
  return settle({ ...transcript, calls: calls.filter(({ result }) => !result) }, ...shown);
}

function withEnding(transcript: Transcript, { status, reason, message }: EventOf<"run_ended">): Transcript {
  if (status === "completed") return transcript;
  if (status === "aborted") return withNotice(transcript, "warning", "Interrupted.");
  return withNotice(transcript, status === "failed" ? "error" : "warning", message ?? `Stopped: ${reason}.`);
}
