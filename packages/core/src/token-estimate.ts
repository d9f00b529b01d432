import type { ContentBlock, Message } from "./messages.js";
import type { ModelRequest } from "./model.js";
import type { View } from "./view.js";

const ASCII_CHARS_PER_TOKEN = 3.3;
const TOKENS_PER_BLOCK = 8;
const MEDIA_TOKENS = 1600;

/** Errs on the high side. A character beyond ASCII, as in Chinese, is about a token by itself. */
export function estimateTextTokens(text: string): number {
  const ascii = text.replace(/[^\0-\x7f]+/g, "").length;
  return Math.ceil(ascii / ASCII_CHARS_PER_TOKEN + (text.length - ascii) * 1.2);
}

export function estimateContentTokens(content: string | readonly ContentBlock[]): number {
  if (typeof content === "string") return estimateTextTokens(content);
  return content.reduce((sum, block) => sum + TOKENS_PER_BLOCK + blockTokens(block), 0);
}

function blockTokens(block: ContentBlock): number {
  if (block.type === "text") return estimateTextTokens(block.text);
  if (block.type === "tool_result") return estimateContentTokens(block.content);
  if (block.type === "image" || block.type === "document") return MEDIA_TOKENS;
  return estimateTextTokens(JSON.stringify(block));
}

/** A request's input. Where it extends the view's last reply, only what follows that reply is estimated. */
export function estimateRequestTokens(request: ModelRequest, view: View): number {
  const { lastReply } = view;
  const sum = (messages: readonly Message[]): number =>
    messages.reduce((total, { content }) => total + estimateContentTokens(content), 0);
  const isReported = lastReply && lastReply.contextTokens > 0 && lastReply.seq > view.lastEditSeq;
  const at = isReported ? request.messages.lastIndexOf(lastReply.message) : -1;
  if (lastReply && at >= 0) return lastReply.contextTokens + sum(request.messages.slice(at + 1));
  const fixed = request.system.map(({ text }) => text).join("") + JSON.stringify(request.tools);
  return estimateTextTokens(fixed) + sum(request.messages);
}
