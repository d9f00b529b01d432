import type { EntryDraft, StateChanges, ToolStarted } from "./entries.js";
import { definePoint, type Extension, isHandled, sharedHandlers } from "./extension.js";
import type { JsonObject } from "./json.js";
import { type ContentBlock, isBlankText } from "./messages.js";
import type { RunScope } from "./scope.js";
import { pinnedKey } from "./services.js";

/** Gives `text` without its secrets. It may be shown its own output, which it should leave as it is. */
export type Redact = (text: string, where: { readonly kind: "prompt" | "result" | "export" }) => string;

/** Chain. Text from users and tools, before it is logged, stored or sent. A throw withholds the text. */
export const redact = definePoint<Redact>("redact");

type Kind = Parameters<Redact>[1]["kind"];

const WITHHELD = "[withheld: redaction failed]";

/** How much of what follows a cut the handlers are shown, so that they know a secret that lies across it. */
export const CUT_MARGIN_CHARS = 4096;

/** The `redact` handlers, applied to each shape that holds text. */
export class Redactor {
  readonly #handlers: readonly Redact[];

  constructor(handlers: readonly Redact[]) {
    this.#handlers = handlers;
  }

  /** `undefined` if there is nothing to apply. */
  static of(extensions: readonly Extension[]): Redactor | undefined {
    return isHandled(redact, extensions) ? new Redactor(sharedHandlers(extensions)(redact)) : undefined;
  }

  text(text: string, kind: Kind): string {
    try {
      return this.#handlers.reduce((rest, handle) => handle(rest, { kind }).toWellFormed(), text);
    } catch {
      return WITHHELD;
    }
  }

  /** `kept` redacted, and without the start of a secret that goes on in `cutOff`. */
  beforeCut(kept: string, cutOff: string): string {
    const alone = this.text(kept, "result");
    const inContext = this.text(kept + cutOff.slice(0, CUT_MARGIN_CHARS), "result");
    let shared = 0;
    while (shared < alone.length && alone[shared] === inContext[shared]) shared++;
    return alone.slice(0, shared);
  }

  /** Every string in a JSON value. Keys stay. */
  json<Value>(value: Value, kind: Kind): Value {
    if (typeof value === "string") return this.text(value, kind) as Value;
    if (typeof value !== "object" || value === null) return value;
    if (Array.isArray(value)) return value.map((item) => this.json(item, kind)) as Value;
    return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, this.json(item, kind)])) as Value;
  }

  blocks<Block extends ContentBlock>(blocks: readonly Block[], kind: Kind): Block[] {
    return blocks.map((block) => {
      if (block.type === "document" && block.source.type === "text") {
        return { ...block, source: { ...block.source, data: this.text(block.source.data, kind) } };
      }
      if (block.type !== "text") return block;
      const redacted = { ...block, text: this.text(block.text, kind) };
      // The API refuses a blank block.
      return isBlankText(redacted) ? { ...block, text: "[redacted]" } : redacted;
    });
  }

  /** What an entry says to the model. A tool's own result is seen to earlier, before it is cut to size. */
  entry(draft: EntryDraft): EntryDraft {
    switch (draft.type) {
      case "input_queued":
        return { ...draft, content: this.blocks(draft.content, "prompt") };
      case "message":
        // One with an `inputId` delivers what was redacted when it was queued.
        if (draft.origin === "model" || draft.inputId !== undefined) return draft;
        return { ...draft, message: { role: "user", content: this.blocks(draft.message.content, "prompt") } };
      case "approval_resolved": {
        const { answer } = draft;
        return answer.behavior === "deny"
          ? { ...draft, answer: { ...answer, message: this.json(answer.message, "prompt") } }
          : { ...draft, answer: { ...answer, updatedInput: this.#answered(answer.updatedInput) } };
      }
      case "permission_decided":
        return { ...draft, reason: this.text(draft.reason, "result") };
      case "tool_started":
        return this.#started(draft);
      case "tool_finished": {
        // A refusal has been through no after-tool handler.
        const content =
          draft.isError && typeof draft.content === "string" ? this.text(draft.content, "result") : draft.content;
        const attachments = draft.attachments && this.blocks(draft.attachments, "result");
        return { ...draft, content, attachments, state: draft.state && this.#state(draft.state) };
      }
      case "state_changed":
        return { ...draft, state: this.#state(draft.state) };
      default:
        return draft;
    }
  }

  /** A call runs again with the model's own input. One that was rewritten cannot, once its secrets are gone. */
  #started(draft: ToolStarted): ToolStarted {
    const summary = this.text(draft.summary, "result");
    const input = this.json(draft.input, "result");
    if (JSON.stringify(input) === JSON.stringify(draft.input)) return { ...draft, summary };
    return { ...draft, summary, input, isRedacted: true, isRepeatable: draft.isRepeatable && !draft.isRewritten };
  }

  /** An approver's input is what will run, so it stays. Only answers to questions are words for the model. */
  #answered(input: JsonObject | undefined): JsonObject | undefined {
    return input?.questions && input.answers ? { ...input, answers: this.json(input.answers, "prompt") } : input;
  }

  /** Pinned text is a copy of what the model was told, such as a skill with the user's arguments. */
  #state(state: StateChanges): StateChanges {
    return Object.fromEntries(
      Object.entries(state).map(([key, value]) => [
        key,
        key.startsWith(pinnedKey("")) ? this.json(value, "prompt") : value,
      ]),
    );
  }
}

/** The first `maxChars` of a text. Once cut, a secret would no longer be recognised, so the handlers see it first. */
export function safeStart(text: string, maxChars: number, run: RunScope): string {
  const kept = text.slice(0, maxChars);
  return Redactor.of(run.deps.extensions)?.beforeCut(kept, text.slice(maxChars)) ?? kept;
}
