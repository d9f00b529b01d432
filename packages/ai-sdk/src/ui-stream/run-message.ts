import type { AgentEvent, Charge, EventOf, LogEntry } from "@halyard/core";
import { addCharges, isToolUse, NO_CHARGE, textOf } from "@halyard/core";
import type { ChatMetadata, UIChunk } from "./protocol.js";
import { Step } from "./step.js";
import { type ToolEntry, ToolParts } from "./tool-parts.js";

/** Turns the events that follow a `run_started` into the chunks that build the run's message. */
export class RunMessage {
  /** Until the model has been asked, what the user says is a message of its own, and not a steer. */
  hasAsked = false;
  readonly #send: (chunk: UIChunk) => void;
  readonly #step: Step;
  readonly #tools: ToolParts;
  readonly #pendingSteers = new Map<string, string>();
  /** Reads start while their reply streams. They are held back until it is logged, since it may be discarded. */
  #early: ToolEntry[] | undefined;
  #charge: Charge = NO_CHARGE;
  #state: Pick<ChatMetadata, "status" | "reason"> = { status: "running", reason: null };

  constructor(started: EventOf<"run_started">, send: (chunk: UIChunk) => void, sdkVersion: 6 | 7 = 7) {
    this.#send = send;
    this.#step = new Step(send, sdkVersion >= 7);
    this.#tools = new ToolParts(send, sdkVersion >= 7);
    this.#report(started);
  }

  add(event: AgentEvent): void {
    switch (event.type) {
      case "text_delta":
        return this.#step.add("text", event.text);
      case "thinking_delta":
        return this.#step.add("reasoning", event.text);
      case "request_started":
        this.hasAsked = true;
        this.#step.retract();
        this.#early = [];
        return;
      case "attempt_discarded":
        this.#dropAttempt();
        return this.#bill(event);
      case "usage_recorded":
        return this.#bill(event);
      case "message":
        return event.origin === "model" ? this.#addReply(event) : this.#addInput(event);
      case "input_queued":
        if (event.origin !== "user") return;
        this.#pendingSteers.set(event.inputId, textOf(event.content, "\n"));
        return this.#report(event);
      case "tool_started":
      case "tool_finished":
      case "approval_requested":
      case "approval_resolved":
        return this.#early ? void this.#early.push(event) : this.#tools.add(event);
      case "tool_progress": {
        const data = { toolCallId: event.toolUseId, progress: event.progress };
        if (this.#tools.isShown(event.toolUseId)) this.#send({ type: "data-progress", transient: true, data });
        return;
      }
      case "retry_scheduled": {
        const data = { attempt: event.attempt, delayMs: event.delayMs, kind: event.failure.kind };
        return this.#send({ type: "data-retry", transient: true, data });
      }
      case "run_resumed":
        // A process that died in mid-reply logged no discard.
        this.#dropAttempt();
        this.#state = { status: "running", reason: null };
        return this.#report(event);
      case "run_ended":
        return this.#end(event);
      default:
        return;
    }
  }

  #addReply(reply: EventOf<"message"> & { origin: "model" }): void {
    const { content } = reply.message;
    this.hasAsked = true;
    this.#step.settle(content);
    this.#tools.expect(content.filter(isToolUse));
    for (const entry of this.#early ?? []) this.#tools.add(entry);
    this.#early = undefined;
    this.#bill(reply);
  }

  #addInput(entry: Exclude<EventOf<"message">, { origin: "model" }>): void {
    if (entry.origin !== "user") return;
    const { inputId, message, seq } = entry;
    const data = { text: textOf(message.content, "\n") };
    if (this.hasAsked) {
      // A reset clears the whole step, so the steer must not lie in the one that follows it.
      this.#step.finish();
      this.#send({ type: "data-steer", id: inputId ?? String(seq), data });
    }
    if (this.#pendingSteers.delete(inputId ?? "")) this.#report(entry);
  }

  #end(ended: EventOf<"run_ended">): void {
    const { status, reason, usage, costUsd } = ended;
    this.#dropAttempt();
    if (status === "paused") this.#tools.ask();
    this.#step.finish();
    this.#state = { status, reason };
    this.#charge = { usage, costUsd };
    this.#report(ended);
  }

  #dropAttempt(): void {
    this.#step.retract();
    this.#early = undefined;
  }

  #bill(entry: LogEntry & Charge): void {
    this.#charge = addCharges(this.#charge, entry);
    this.#report(entry);
  }

  #report({ seq }: LogEntry): void {
    const { usage, costUsd } = this.#charge;
    const messageMetadata = { ...this.#state, usage, costUsd, pendingSteers: [...this.#pendingSteers.values()], seq };
    this.#send({ type: "message-metadata", messageMetadata });
  }
}
