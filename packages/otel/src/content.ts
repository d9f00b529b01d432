import { type ContentBlock, type ModelRequest, Redactor, type Reply, type RunScope, redact } from "@halyard/core";
import type { Attributes } from "@opentelemetry/api";

/** Writes content in the conventions' JSON forms, after the `redact` handlers have seen it. */
export class Content {
  readonly #redactor: Redactor;

  constructor(run: RunScope) {
    this.#redactor = new Redactor(run.handlers(redact));
  }

  text(text: string): string {
    return this.#redactor.text(text, "export");
  }

  json(value: unknown): string {
    return JSON.stringify(this.#redactor.json(value, "export"));
  }

  /** Only what follows the last reply, since earlier spans hold the rest and a span must not grow with the history. */
  request({ system, messages }: ModelRequest): Attributes {
    const fresh = messages.slice(messages.findLastIndex(({ role }) => role === "assistant") + 1);
    const input = fresh.map(({ role, content }) => ({
      role: content.every(({ type }) => type === "tool_result") ? "tool" : role,
      parts: content.map(partOf),
    }));
    return {
      "gen_ai.system_instructions": this.json(system.map(({ text }) => ({ type: "text", content: text }))),
      "gen_ai.input.messages": this.json(input),
    };
  }

  reply({ content, stopReason }: Reply): Attributes {
    const message = { role: "assistant", parts: content.map(partOf), finish_reason: stopReason };
    return { "gen_ai.output.messages": this.json([message]) };
  }

  result(content: string | readonly ContentBlock[]): string {
    return typeof content === "string" ? this.text(content) : this.json(content.map(partOf));
  }
}

/** Files, signatures and provider metadata are left out. */
function partOf(block: ContentBlock): object {
  switch (block.type) {
    case "text":
      return { type: "text", content: block.text };
    case "thinking":
      return { type: "reasoning", content: block.thinking };
    case "tool_use":
      return { type: "tool_call", id: block.id, name: block.name, arguments: block.input };
    case "tool_result": {
      const { tool_use_id: id, content } = block;
      return { type: "tool_call_response", id, response: typeof content === "string" ? content : content.map(partOf) };
    }
    default:
      return { type: block.type };
  }
}
