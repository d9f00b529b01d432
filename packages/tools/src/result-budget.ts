import { type Awaitable, Redactor, type ResultContent, type RunScope, textBlock, textOf } from "@halyard/core";

export const DEFAULT_MAX_RESULT_CHARS = 50_000;
const MAX_TURN_RESULT_CHARS = 200_000;
const MAX_STORED_RESULT_CHARS = 16_000_000;
const PREVIEW_HEAD_CHARS = 2000;
const PREVIEW_TAIL_CHARS = 1000;
const PREVIEW_CHARS = PREVIEW_HEAD_CHARS + PREVIEW_TAIL_CHARS;

/** Keeps text where `ReadResult` finds it under `handle`. */
export function storeResult(run: RunScope, handle: string, text: string): Promise<void> {
  const safe = Redactor.of(run.deps.extensions)?.text(text, "result") ?? text;
  return run.store.putBlob(run.session, handle, safe.slice(0, MAX_STORED_RESULT_CHARS).toWellFormed());
}

export function handleFor(toolUseId: string): string {
  return `result-${toolUseId}`;
}

/** What the results of one reply may add to the context. */
export class ResultBudget {
  #usedChars = 0;

  /** Step 7: the content itself if it fits, and else a preview with a handle to the stored whole. */
  fit(content: ResultContent, toolUseId: string, limitChars: number, run: RunScope): Awaitable<ResultContent> {
    const text = textOf(content, "\n");
    // A preview saves nothing on a short result, however full the turn is.
    const turnAllows = Math.max(MAX_TURN_RESULT_CHARS - this.#usedChars, 2 * PREVIEW_CHARS);
    if (limitChars === Infinity || text.length <= Math.min(limitChars, turnAllows)) {
      this.#usedChars += text.length;
      return content;
    }
    const handle = handleFor(toolUseId);
    const preview = previewOf(text, handle, Math.min(limitChars, PREVIEW_CHARS));
    this.#usedChars += preview.length;
    const shown =
      typeof content === "string" ? preview : [textBlock(preview), ...content.filter((block) => block.type !== "text")];
    return storeResult(run, handle, text).then(() => shown);
  }
}

function previewOf(text: string, handle: string, shownChars: number): string {
  const headChars = Math.ceil((shownChars * PREVIEW_HEAD_CHARS) / PREVIEW_CHARS);
  const stored = text.length > MAX_STORED_RESULT_CHARS ? `The first ${MAX_STORED_RESULT_CHARS} are` : "All of it is";
  const preview = [
    text.slice(0, headChars),
    `[${text.length - shownChars} of ${text.length} characters are left out here. ${stored} stored: ` +
      `call ReadResult with handle "${handle}" to page through it or search it.]`,
    text.slice(text.length - (shownChars - headChars)),
  ];
  // Joining copies the slices, which would otherwise keep the whole text in memory.
  return preview.join("\n").toWellFormed();
}
