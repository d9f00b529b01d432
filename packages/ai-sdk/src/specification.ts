import type { JsonObject, JsonSchema, ProviderMetadata } from "@halyard/core";

// The part of the AI SDK's provider specification that is used here, declared so that nobody needs its packages.

/** A language model of AI SDK 7 (specification v4) or AI SDK 6 (v3). */
export interface AiSdkModel {
  readonly specificationVersion: "v3" | "v4";
  readonly provider: string;
  readonly modelId: string;
  doStream(options: never): PromiseLike<{ readonly stream: unknown }>;
  doGenerate(options: never): PromiseLike<unknown>;
}

export interface PromptPart {
  readonly type: string;
  readonly providerOptions?: ProviderMetadata | undefined;
  readonly [field: string]: unknown;
}

export interface PromptMessage {
  readonly role: "system" | "user" | "assistant" | "tool";
  readonly content: string | readonly PromptPart[];
  readonly providerOptions?: ProviderMetadata | undefined;
}

export interface FunctionTool {
  readonly type: "function";
  readonly name: string;
  readonly description: string;
  readonly inputSchema: JsonSchema;
  readonly providerOptions?: ProviderMetadata | undefined;
}

export interface Finish {
  readonly finishReason: { readonly unified: string; readonly raw?: string | undefined };
  readonly usage: {
    readonly inputTokens: Readonly<Partial<Record<"total" | "noCache" | "cacheRead" | "cacheWrite", number>>>;
    readonly outputTokens: Readonly<Partial<Record<"total" | "text" | "reasoning", number>>>;
    readonly raw?: JsonObject | undefined;
  };
}

interface WithMetadata {
  readonly providerMetadata?: ProviderMetadata | undefined;
}

interface CallStart extends WithMetadata {
  readonly toolName: string;
  readonly providerExecuted?: boolean | undefined;
}

interface ToolCall extends CallStart {
  readonly type: "tool-call";
  readonly toolCallId: string;
  readonly input: string;
}

interface ResponseMetadata {
  readonly id?: string | undefined;
  readonly modelId?: string | undefined;
}

export type StreamPart =
  | (WithMetadata & { readonly type: `${"text" | "reasoning"}-${"start" | "end"}`; readonly id: string })
  | (WithMetadata & { readonly type: `${"text" | "reasoning"}-delta`; readonly id: string; readonly delta: string })
  | (CallStart & { readonly type: "tool-input-start"; readonly id: string })
  | { readonly type: "tool-input-delta"; readonly id: string }
  | ToolCall
  | (ResponseMetadata & { readonly type: "response-metadata" })
  | (Finish & { readonly type: "finish" })
  | { readonly type: "error"; readonly error: unknown };

export interface Generated extends Finish {
  readonly content: readonly (ToolCall | (WithMetadata & { type: "text" | "reasoning"; text: string }))[];
  readonly response?: ResponseMetadata | undefined;
}
