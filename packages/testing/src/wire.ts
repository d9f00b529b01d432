import type { ContentBlock } from "@halyard/core";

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
  readonly [parameter: string]: unknown;
}

export function blocksOf(content: string | readonly WireBlock[] | undefined): readonly WireBlock[] {
  return typeof content === "string" ? [{ type: "text", text: content }] : (content ?? []);
}

/** A 400, in the API's own words where they are known. */
export class InvalidRequest extends Error {}
