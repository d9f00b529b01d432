import { type ContentBlock, estimateContentTokens, textBlock, type ViewEdit } from "@halyard/core";
import { handleFor } from "@halyard/tools";
import { clipped, toGetBack, wordsFor } from "./archive.js";
import { blocksIn, changingBlocks } from "./blocks.js";
import type { Draft } from "./draft.js";
import { shortened } from "./levels.js";
import type { Limits } from "./limits.js";
import { referenceTo, referredCall } from "./repeated-reads.js";

const MAX_PROTECTED_WINDOW_SHARE = 0.9;
const TAIL_RESULT_HEAD_CHARS = 2000;
const LONG_PROMPT_SHARE = 0.05;

/** The tail is edited in two cases only: a reference has lost its original, or it cannot fit the window by itself. */
export function fitTail(draft: Draft, { windowTokens }: Limits): void {
  const level = draft.steps.at(-1)?.level ?? "collapse";
  draft.apply(level, danglingReferences(draft));
  const maxTokens = windowTokens * MAX_PROTECTED_WINDOW_SHARE;
  if (draft.tokensWith(draft.tail) > maxTokens) draft.apply(level, unansweredPrompts(draft, maxTokens));
  for (
    let limit = maxTokens / 2;
    limit > TAIL_RESULT_HEAD_CHARS && draft.tokensWith(draft.tail) > maxTokens;
    limit /= 2
  ) {
    const edits = changingBlocks(draft.messages, [draft.tailStart, draft.messages.length], (block) =>
      block.type === "tool_result" && estimateContentTokens(block.content) > limit
        ? shortened(block, TAIL_RESULT_HEAD_CHARS, draft.keep)
        : undefined,
    );
    draft.apply(level, edits);
  }
}

/** A prompt that was too long for its own run shares a message with the next, and would fail every later run too. */
function unansweredPrompts(draft: Draft, maxTokens: number): ViewEdit[] {
  const { messages, run } = draft;
  const current = run.view.transcript.requests.run?.[0];
  const isCurrent = (block: ContentBlock): boolean => JSON.stringify(block) === JSON.stringify(current);
  const blocks = messages.at(-1)?.content ?? [];
  const earlier = new Set(blocks.slice(0, Math.max(0, blocks.findLastIndex(isCurrent))));
  return changingBlocks(messages, [messages.length - 1, messages.length], (block) => {
    const isPrompt =
      block.type === "document" || (block.type === "text" && !block.text.startsWith("<system-reminder>"));
    if (!isPrompt || !earlier.has(block) || estimateContentTokens([block]) < maxTokens * LONG_PROMPT_SHARE)
      return undefined;
    const start = clipped(wordsFor(block), TAIL_RESULT_HEAD_CHARS);
    return textBlock(`${start}\n[This was too long to send. ${toGetBack(draft.keep(block))}]`);
  });
}

/** Where an original has left the view, its content moves to the first reference to it in the tail, and others refer to that. */
function danglingReferences(draft: Draft): ViewEdit[] {
  const inView = new Set(blocksIn(draft.messages));
  const gone = new Map(
    blocksIn(draft.original).flatMap((block) =>
      block.type === "tool_result" && !inView.has(block) ? [[block.tool_use_id, block]] : [],
    ),
  );
  const heirs = new Map<string, string>();
  return changingBlocks(draft.messages, [draft.tailStart, draft.messages.length], (block) => {
    const original = gone.get(referredCall(block) ?? "");
    if (!original || block.type !== "tool_result") return undefined;
    const heir = heirs.get(original.tool_use_id);
    if (heir) return { ...block, content: referenceTo(heir, handleFor(original.tool_use_id)) };
    heirs.set(original.tool_use_id, block.tool_use_id);
    return { ...block, content: original.content };
  });
}
