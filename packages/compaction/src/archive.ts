import { type ContentBlock, type Message, type RunScope, type ToolResultBlock, textOf } from "@halyard/core";
import { handleFor, storeResult } from "@halyard/tools";

/** Gives a handle to whatever leaves the view. */
export class Archive {
  readonly #run: RunScope;
  /** Rendered only if the edits are committed. */
  readonly #pending = new Map<string, () => string>();

  constructor(run: RunScope) {
    this.#run = run;
  }

  keep(removed: ContentBlock | readonly Message[]): string {
    if (!("type" in removed))
      return this.#add("history", () => transcriptOf(removed, (block) => this.#wordsFor(block)));
    if (isMedia(removed)) return this.#add("media", () => JSON.stringify(removed));
    if (removed.type !== "tool_result") return this.#add("history", () => this.#wordsFor(removed));
    const handle = handleFor(removed.tool_use_id);
    // A preview or a placeholder must not take the place of the whole result that is stored under its handle.
    if (!standsForStored(removed)) this.#pending.set(handle, () => this.#resultText(removed));
    return handle;
  }

  async store(): Promise<void> {
    // Rendering adds the media that it comes across, and the iteration takes those in.
    for (const [handle, render] of this.#pending) await storeResult(this.#run, handle, render());
    this.#pending.clear();
  }

  #add(kind: string, render: () => string): string {
    const handle = `${kind}-${this.#run.view.seq}-${this.#pending.size}`;
    this.#pending.set(handle, render);
    return handle;
  }

  #wordsFor(block: ContentBlock): string {
    if (isMedia(block)) return `[${block.type}. ${toGetBack(this.keep(block))}]`;
    return block.type === "tool_result" ? `${resultHeading(block)}\n${this.#resultText(block)}` : wordsFor(block);
  }

  #resultText({ content }: ToolResultBlock): string {
    return typeof content === "string" ? content : content.map((part) => this.#wordsFor(part)).join("\n");
  }
}

export function isMedia({ type }: ContentBlock): boolean {
  return type === "image" || type === "document";
}

export function toGetBack(handle: string): string {
  return `ReadResult has it under handle "${handle}".`;
}

function standsForStored({ content, tool_use_id: id }: ToolResultBlock): boolean {
  return textOf(content).includes(`handle "${handleFor(id)}"`);
}

export function transcriptOf(messages: readonly Message[], words: (block: ContentBlock) => string): string {
  return messages.map(({ role, content }) => `## ${role}\n${content.map(words).join("\n")}`).join("\n\n");
}

function resultHeading({ tool_use_id: id, is_error: isError }: ToolResultBlock): string {
  return `[${isError ? "error" : "result"} of ${id}]`;
}

/** A block as plain text, without the bytes of media. */
export function wordsFor(block: ContentBlock): string {
  if (block.type === "text") return block.text;
  if (block.type === "thinking") return `[thinking] ${block.thinking}`;
  if (block.type === "tool_use") return `[call ${block.id}] ${block.name} ${JSON.stringify(block.input)}`;
  if (block.type === "tool_result") return `${resultHeading(block)}\n${textOf(block.content, "\n")}`;
  if (block.type === "compaction") return `[summary] ${String(block.content)}`;
  return isMedia(block) || block.type === "redacted_thinking" ? `[${block.type}]` : JSON.stringify(block);
}

/** The start of a text. The copy lets go of the rest, which a slice would keep in memory. */
export function clipped(text: string, maxChars: number): string {
  return text.length <= maxChars ? text : [text.slice(0, maxChars), "…"].join("").toWellFormed();
}
