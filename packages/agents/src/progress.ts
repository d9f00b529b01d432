import { type AgentEvent, textOf } from "@halyard/core";

const MAX_SHOWN_CHARS = 200;

export interface Supervision {
  readonly signal: AbortSignal;
  readonly progress?: Progress | undefined;
  /** Told after each call that the child starts. */
  readonly onProgress?: ((summary: string) => void) | undefined;
}

/** How far a child has come, from its events alone. */
export class Progress {
  #calls = 0;
  #latestCall = "";
  #said = "";
  #streamed = "";

  observe(event: AgentEvent): void {
    if (event.type === "text_delta") this.#streamed += event.text;
    else if (event.type === "request_started") this.#streamed = "";
    else if (event.type === "message" && event.origin === "model") {
      this.#said = textOf(event.message.content) || this.#said;
      this.#streamed = "";
    } else if (event.type === "tool_started") {
      this.#calls++;
      this.#latestCall = event.summary;
    }
  }

  /** Its latest words, also those of a reply that was cut off. */
  get text(): string {
    return [this.#said, this.#streamed].filter(Boolean).join("\n\n");
  }

  get summary(): string {
    const brief = (text: string): string => text.slice(0, MAX_SHOWN_CHARS).replace(/\s+/g, " ").toWellFormed();
    const calls = this.#calls === 0 ? "No calls yet." : `Call ${this.#calls}: ${brief(this.#latestCall)}`;
    return this.text === "" ? calls : `${calls}\nIt last said: ${brief(this.text)}`;
  }
}
