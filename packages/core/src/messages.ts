import type { JsonObject } from "./json.js";

// The Messages API's content blocks. Fields that are not named here are carried along untouched.

/** By provider name, as in the AI SDK. */
export type ProviderMetadata = Readonly<Record<string, JsonObject>>;

/** What a provider other than the Messages API wants back with a block. No other provider is sent it. */
export interface ProviderData {
  readonly provider: string;
  readonly metadata?: ProviderMetadata;
}

export interface TextBlock {
  readonly type: "text";
  readonly text: string;
  readonly citations?: readonly unknown[] | null;
  readonly provider_data?: ProviderData;
}

export type MediaSource =
  | { readonly type: "base64"; readonly media_type: string; readonly data: string }
  | { readonly type: "text"; readonly media_type: "text/plain"; readonly data: string }
  | { readonly type: "url"; readonly url: string }
  | { readonly type: "file"; readonly file_id: string };

export interface ImageBlock {
  readonly type: "image";
  readonly source: MediaSource;
}

export interface DocumentBlock {
  readonly type: "document";
  readonly source: MediaSource;
  readonly title?: string;
}

export interface ThinkingBlock {
  readonly type: "thinking";
  readonly thinking: string;
  readonly signature: string;
  readonly provider_data?: ProviderData;
}

export interface RedactedThinkingBlock {
  readonly type: "redacted_thinking";
  readonly data: string;
}

export interface ToolUseBlock {
  readonly type: "tool_use";
  readonly id: string;
  readonly name: string;
  readonly input: JsonObject;
  readonly provider_data?: ProviderData;
}

export interface ToolReferenceBlock {
  readonly type: "tool_reference";
  readonly tool_name: string;
}

export type InputBlock = TextBlock | ImageBlock | DocumentBlock;
export type ResultBlock = InputBlock | ToolReferenceBlock;
export type ResultContent = string | readonly ResultBlock[];

export interface ToolResultBlock {
  readonly type: "tool_result";
  readonly tool_use_id: string;
  readonly content: ResultContent;
  readonly is_error?: boolean;
}

/** Made and read by the server. Types newer than this list pass through in the same way. */
export interface ServerBlock {
  readonly type: "server_tool_use" | "mcp_tool_use" | `${string}_tool_result` | "compaction" | "fallback";
  readonly [field: string]: unknown;
}

export type ContentBlock =
  ResultBlock | ThinkingBlock | RedactedThinkingBlock | ToolUseBlock | ToolResultBlock | ServerBlock;

export interface Message {
  readonly role: "user" | "assistant";
  readonly content: readonly ContentBlock[];
}

/** What a user says: text, or text with images and documents. */
export type Prompt = string | readonly InputBlock[];

export function textBlock(text: string): TextBlock {
  return { type: "text", text: text.toWellFormed() };
}

/** Words from the harness, marked so that the model does not take them for the user's. */
export function reminderBlock(text: string): TextBlock {
  return textBlock(`<system-reminder>\n${text}\n</system-reminder>`);
}

export function textOf(content: string | readonly ContentBlock[], separator = ""): string {
  if (typeof content === "string") return content;
  return content.flatMap((block) => (block.type === "text" ? block.text : [])).join(separator);
}

export function isBlankText(block: ContentBlock): boolean {
  return block.type === "text" && !/\S/.test(block.text);
}

export function isThinking(block: ContentBlock): block is ThinkingBlock | RedactedThinkingBlock {
  return block.type === "thinking" || block.type === "redacted_thinking";
}

export function isToolUse(block: ContentBlock): block is ToolUseBlock {
  return block.type === "tool_use";
}

export function isServerCall(block: ContentBlock): block is ServerBlock & { readonly id: string } {
  return block.type === "server_tool_use" || block.type === "mcp_tool_use";
}

/** Whether a block from outside the type system is one that a user or a tool may send. */
export function isInputBlock(value: unknown): value is InputBlock {
  const block = value as Partial<InputBlock> | null | undefined;
  if (block?.type === "text") return typeof block.text === "string";
  return (block?.type === "image" || block?.type === "document") && typeof block.source?.type === "string";
}
