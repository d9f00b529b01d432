import type { ContentBlock, JsonObject } from "@halyard/core";

// The Messages API's request, as the simulated server reads it.

export interface Marked {
  readonly cache_control?: { readonly ttl?: string } | null;
}

export type WireBlock = ContentBlock & Marked;

export interface WireMessage {
  readonly role: string;
  readonly content: string | readonly WireBlock[];
}

interface WireTool extends Marked {
  readonly name: string;
  readonly type?: string;
  readonly input_schema?: Readonly<Record<string, unknown>>;
  readonly defer_loading?: boolean;
}

interface ContextEdit {
  readonly type: string;
  readonly trigger?: { readonly type: string; readonly value: number };
  readonly keep?: { readonly value: number };
  readonly clear_at_least?: { readonly value: number };
  readonly exclude_tools?: readonly string[];
}

export interface WireBody extends Marked {
  readonly model: string;
  readonly max_tokens: number;
  readonly messages: readonly WireMessage[];
  readonly system?: string | readonly WireBlock[];
  readonly tools?: readonly WireTool[];
  readonly stream?: boolean;
  readonly thinking?: { readonly type: string; readonly budget_tokens?: number };
  readonly output_config?: { readonly effort?: string; readonly format?: unknown };
  readonly tool_choice?: { readonly type: string };
  readonly speed?: string;
  readonly compaction?: { readonly type: string; readonly instructions?: string };
  readonly context_management?: { readonly edits: readonly ContextEdit[] };
  readonly diagnostics?: { readonly previous_message_id?: string | null };
  readonly thread?: { readonly type: "create" } | { readonly type: "continue"; readonly previous_message_id: string };
  readonly [parameter: string]: unknown;
}

export function blocksOf(content: string | readonly WireBlock[] | undefined): readonly WireBlock[] {
  return typeof content === "string" ? [{ type: "text", text: content }] : (content ?? []);
}

/** A 400, in the API's own words where they are known. */
export class InvalidRequest extends Error {
  /** Where the response differs from a plain 400. */
  readonly fields: { readonly status?: number; readonly type?: string; readonly details?: JsonObject };

  constructor(message: string, fields: InvalidRequest["fields"] = {}) {
    super(message);
    this.fields = fields;
  }
}

export function ensure(condition: unknown, message: string): asserts condition {
  if (!condition) throw new InvalidRequest(message);
}

/** The deferred tools that a result loads. From there on they count as part of the conversation. */
export function toolsLoadedBy(block: WireBlock, { tools = [] }: WireBody): WireTool[] {
  if (block.type !== "tool_result" || typeof block.content === "string") return [];
  return blocksOf(block.content).flatMap((part) =>
    part.type === "tool_reference" ? tools.filter(({ name }) => name === part.tool_name) : [],
  );
}
