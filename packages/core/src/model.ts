import type { Awaitable } from "./awaitable.js";
import type { JsonObject, JsonSchema } from "./json.js";
import type { ContentBlock, Message, ProviderData } from "./messages.js";
import type { Effort, ModelFacts } from "./model-facts.js";
import type { WireUsage } from "./usage.js";

export type Thinking =
  | { readonly type: "adaptive"; readonly display?: "summarized" | "omitted" }
  | { readonly type: "enabled"; readonly budgetTokens: number; readonly display?: "summarized" | "omitted" }
  | { readonly type: "disabled" };

/** What the host asks for. An adapter fits these to what the model accepts. */
export interface RequestSettings {
  readonly model: string;
  readonly maxOutputTokens?: number | undefined;
  readonly thinking?: Thinking | undefined;
  readonly effort?: Effort | undefined;
  readonly speed?: "standard" | "fast" | undefined;
  /** How long the provider keeps the prompt cache without use. Default: "5m". */
  readonly cacheTtl?: "5m" | "1h" | undefined;
}

export interface SystemSection {
  readonly name: string;
  readonly text: string;
  /** The same for every session of the agent, so its cache entry is shared. These come first. */
  readonly isStatic: boolean;
}

export interface ClientToolDefinition {
  readonly name: string;
  readonly description: string;
  readonly input_schema: JsonSchema;
  readonly defer_loading?: boolean;
}

/** A tool that the API runs itself, such as `{ type: "web_search_20250305", name: "web_search" }`. */
export interface ServerToolDefinition {
  readonly type: string;
  readonly name: string;
  readonly [option: string]: unknown;
}

export type ToolDefinition = ClientToolDefinition | ServerToolDefinition;

/** Asks the server to hide the results of all but the newest calls. */
export interface ServerClearing {
  readonly keepCalls: number;
  readonly exceptTools: readonly string[];
  /** An estimate of what it hides. */
  readonly clearedTokens: number;
}

/** Nothing in a request is ever mutated, so an adapter may cache by identity. */
export interface ModelRequest extends RequestSettings {
  readonly maxOutputTokens: number;
  readonly system: readonly SystemSection[];
  readonly tools: readonly ToolDefinition[];
  readonly messages: readonly Message[];
  /** Asks the provider to hold the final answer to this schema, where it can. */
  readonly outputSchema?: JsonSchema | undefined;
  /** The server-side container that earlier replies used. */
  readonly containerId?: string | undefined;
  /** Continues a turn that the server paused. */
  readonly resumptionToken?: string | undefined;
  /** The messages that end what compaction has rewritten, oldest first. They are worth a cache breakpoint. */
  readonly cacheBoundaries?: readonly number[] | undefined;
  /** The reply that this request follows, so that the provider can say why its cache missed. */
  readonly previousReplyId?: string | undefined;
  /** Only for a model with `contextEditing`. */
  readonly serverClearing?: ServerClearing | undefined;
  /** Asks for one signed `compaction` block in place of a reply. Only for a model with `signedCompaction`. */
  readonly compaction?: { readonly instructions: string } | undefined;
  /**
   * Only for a model with `threads`. "create" asks the server to hold the conversation. With "continue" it holds
   * all up to the last reply in `messages`, which is whole either way, so an adapter may ignore this.
   */
  readonly thread?: { readonly type: "create" } | { readonly type: "continue"; readonly replyId: string } | undefined;
  /** `false` asks for the whole reply in one response. */
  readonly stream?: boolean | undefined;
}

export type StopReason =
  | "end_turn"
  | "stop_sequence"
  | "tool_use"
  | "max_tokens"
  | "pause_turn"
  | "server_timeout"
  | "compaction"
  | "model_context_window_exceeded"
  | "refusal"
  | "schema_enforcement_failed";

/** A Messages API response. Only `content` is required, so a mock is one line. */
export interface ModelReply {
  readonly content: string | readonly ContentBlock[];
  readonly id?: string;
  readonly model?: string;
  readonly stop_reason?: StopReason | null;
  readonly stop_details?: {
    readonly category?: string | null;
    readonly explanation?: string | null;
    readonly resumption?: { readonly type: string; readonly token?: string } | null;
  } | null;
  readonly usage?: WireUsage;
  readonly container?: { readonly id: string } | null;
  readonly context_management?: JsonObject | null;
  readonly diagnostics?: JsonObject | null;
}

export type BlockDelta =
  | { readonly type: "text_delta"; readonly text: string }
  | { readonly type: "thinking_delta"; readonly thinking: string }
  | { readonly type: "signature_delta"; readonly signature: string }
  | { readonly type: "input_json_delta"; readonly partial_json: string }
  | { readonly type: "provider_data_delta"; readonly data: ProviderData }
  | { readonly type: "citations_delta"; readonly citation: unknown }
  | { readonly type: "compaction_delta"; readonly content: string | null; readonly encrypted_content?: string | null };

export interface RateLimitWindow {
  readonly limit: number;
  readonly remaining: number;
  /** Epoch milliseconds. */
  readonly resetAt?: number;
}

export type RateLimits = Readonly<
  Partial<Record<"requests" | "tokens" | "inputTokens" | "outputTokens", RateLimitWindow>>
>;

/** The Messages API's stream events, and `rate_limit` for what an adapter read from the headers. */
export type StreamEvent =
  | { readonly type: "message_start"; readonly message: Partial<ModelReply> }
  | { readonly type: "content_block_start"; readonly index: number; readonly content_block: ContentBlock }
  | {
      readonly type: "content_block_delta";
      readonly index: number;
      readonly delta: BlockDelta;
      readonly replayed?: boolean;
    }
  | { readonly type: "content_block_stop"; readonly index: number; readonly incomplete?: boolean }
  | {
      readonly type: "message_delta";
      readonly delta: Partial<Omit<ModelReply, "content" | "usage">>;
      readonly usage?: WireUsage;
      readonly context_management?: JsonObject | null;
    }
  | { readonly type: "message_stop" }
  | { readonly type: "ping" }
  | { readonly type: "rate_limit"; readonly limits: RateLimits };

export interface CallOptions {
  readonly signal: AbortSignal;
  /** "turn" for the conversation itself; otherwise what a side request is for, such as "summary". */
  readonly purpose: string;
  readonly facts?: ModelFacts;
}

/** Throw a `ModelError` to report a failure that recovery may act on. */
export type CallModel = (
  request: ModelRequest,
  options: CallOptions,
) => Awaitable<ModelReply | AsyncIterable<StreamEvent>>;

/** A model that brings its own client, such as `fromAiSdk` gives. */
export interface ModelAdapter {
  /** Its name in `models`, events and the log. */
  readonly id: string;
  /** The provider's name for it, which is looked up in the model table. */
  readonly model: string;
  /** Laid over the table's. */
  readonly facts: Partial<ModelFacts>;
  readonly callModel: CallModel;
}
