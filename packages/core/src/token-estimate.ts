import { imageFacts, visiblePdfPages } from "./media-facts.js";
import type { ContentBlock, DocumentBlock, ImageBlock, Message } from "./messages.js";
import type { ModelRequest, ToolDefinition } from "./model.js";
import { isDeferred } from "./sent-tools.js";
import type { View } from "./view.js";

const ASCII_CHARS_PER_TOKEN = 3.3;
const TOKENS_PER_OTHER_CHAR = 1.2;
const TOKENS_PER_BLOCK = 8;
const PIXELS_PER_TOKEN = 750;
/** The API scales down an image that would cost more. */
const MAX_IMAGE_TOKENS = 4800;
/** A page is sent both as text and as a picture. */
const TOKENS_PER_PDF_PAGE = 3000;
const PDF_BASE64_CHARS_PER_PAGE = 70_000;
/** For what is given by URL, file id or name, and so cannot be looked at. */
const UNSEEN_MEDIA_TOKENS = 3000;
const TOOL_REFERENCE_TOKENS = 300;

/** Errs on the high side. A character beyond ASCII, as in Chinese, is about a token by itself. */
export function estimateTextTokens(text: string): number {
  const ascii = text.replace(/[^\0-\x7f]+/g, "").length;
  return Math.ceil(ascii / ASCII_CHARS_PER_TOKEN + (text.length - ascii) * TOKENS_PER_OTHER_CHAR);
}

export function estimateContentTokens(content: string | readonly ContentBlock[]): number {
  if (typeof content === "string") return estimateTextTokens(content);
  return content.reduce((sum, block) => sum + TOKENS_PER_BLOCK + blockTokens(block), 0);
}

function blockTokens(block: ContentBlock): number {
  if (block.type === "text") return estimateTextTokens(block.text);
  if (block.type === "tool_result") return estimateContentTokens(block.content);
  if (block.type === "image" || block.type === "document") return mediaTokens(block);
  if (block.type === "tool_reference") return TOOL_REFERENCE_TOKENS;
  // The signature holds the whole thought, of which the text may be a summary.
  if (block.type === "thinking") return Math.max(estimateTextTokens(block.thinking), block.signature?.length >> 2);
  if (block.type === "compaction") return estimateTextTokens(typeof block.content === "string" ? block.content : "");
  return estimateTextTokens(JSON.stringify(block));
}

function mediaTokens({ type, source }: ImageBlock | DocumentBlock): number {
  if (source.type === "text") return estimateTextTokens(source.data);
  if (source.type !== "base64") return UNSEEN_MEDIA_TOKENS;
  if (type === "document") {
    return (
      TOKENS_PER_PDF_PAGE * (visiblePdfPages(source.data) || Math.ceil(source.data.length / PDF_BASE64_CHARS_PER_PAGE))
    );
  }
  const image = imageFacts(source.data);
  if (!image) return UNSEEN_MEDIA_TOKENS;
  return Math.min(MAX_IMAGE_TOKENS, Math.ceil((image.width * image.height) / PIXELS_PER_TOKEN));
}

/** The system prompt and the loaded tools. */
export function estimatePromptTokens({ system, tools }: Pick<ModelRequest, "system" | "tools">): number {
  const systemTokens = estimateTextTokens(system.map(({ text }) => text).join(""));
  return tools.reduce((sum, tool) => (isDeferred(tool) ? sum : sum + toolTokens(tool)), systemTokens);
}

/** By schema, which every session of an agent shares, so that a new session or subagent need not serialise them all. */
const toolEstimates = new WeakMap<object, { readonly tool: ToolDefinition; readonly tokens: number }>();

function toolTokens(tool: ToolDefinition): number {
  const key = (tool.input_schema as object | undefined) ?? tool;
  const known = toolEstimates.get(key);
  if (known?.tool.name === tool.name && known.tool.description === tool.description) return known.tokens;
  const tokens = estimateTextTokens(JSON.stringify(tool));
  toolEstimates.set(key, { tool, tokens });
  return tokens;
}

/** A request's input. Where it extends the view, the view's running count is used and only the rest is estimated. */
export function estimateRequestTokens(request: ModelRequest, view: View): number {
  const sum = (messages: readonly Message[]): number =>
    messages.reduce((total, { content }) => total + estimateContentTokens(content), 0);
  const { length } = view.messages;
  const extendsView = length > 0 && request.messages[length - 1] === view.messages[length - 1];
  if (!extendsView) return estimatePromptTokens(request) + sum(request.messages);
  return view.transcript.tokens(() => estimatePromptTokens(request)) + sum(request.messages.slice(length));
}
