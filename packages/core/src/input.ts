import type { EntryDraft } from "./entries.js";
import { AgentError } from "./errors.js";
import { copyJson } from "./json.js";
import { type InputBlock, isBlankText, isInputBlock, type Prompt, textBlock } from "./messages.js";
import { input } from "./points.js";
import type { RunScope } from "./scope.js";

/** A prompt as blocks that the API accepts. Throws `invalid_prompt` if it says nothing. */
export function promptBlocks(prompt: Prompt): InputBlock[] {
  const blocks: unknown = typeof prompt === "string" ? [textBlock(prompt)] : prompt;
  if (!Array.isArray(blocks) || !blocks.every(isInputBlock)) {
    throw new AgentError("invalid_prompt", "A prompt is a string, or an array of text, image and document blocks.");
  }
  const content = copyJson(blocks.filter((block) => !isBlankText(block)));
  if (content.length > 0) return content;
  throw new AgentError("invalid_prompt", "The prompt is empty. Send some text, an image or a document.");
}

/** Takes what a user said through the `input` handlers. Throws `prompt_blocked` if one refuses it. */
export async function screenInput(
  prompt: Prompt,
  run: RunScope,
): Promise<{ readonly content: readonly InputBlock[]; readonly append: readonly EntryDraft[] }> {
  let content = promptBlocks(prompt);
  const append: EntryDraft[] = [];
  for (const handle of run.handlers(input)) {
    const given = handle({ content }, run);
    const answer = given && (await given);
    if (answer?.block !== undefined) throw new AgentError("prompt_blocked", answer.block);
    if (answer?.content) content = promptBlocks(answer.content);
    append.push(...(answer?.append ?? []));
  }
  return { content, append };
}
