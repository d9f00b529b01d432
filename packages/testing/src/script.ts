import type { Awaitable, ContentBlock, JsonObject, ModelReply, StopReason } from "@halyard/core";
import type { WireBody } from "./wire.js";

/** Ids and signatures that are left out are filled in, as the API would. */
export type ScriptedBlock =
  | ContentBlock
  | { readonly type: "tool_use"; readonly name: string; readonly input: JsonObject; readonly id?: string }
  | { readonly type: "thinking"; readonly thinking: string; readonly signature?: string }
  /** A call whose input is streamed as exactly this text, which need not be JSON. */
  | { readonly type: "tool_use"; readonly name: string; readonly rawInput: string; readonly id?: string };

export interface ApiError {
  readonly status: number;
  readonly type: string;
  readonly message: string;
  readonly details?: JsonObject;
  readonly headers?: Readonly<Record<string, string>>;
}

export interface ScriptedReply extends Partial<Pick<ModelReply, "stop_details" | "usage" | "container">> {
  readonly content: readonly ScriptedBlock[];
  /** Default: "tool_use" if it has calls, else "end_turn". */
  readonly stopReason?: StopReason;
  /** A wait after each block, on the model's clock. */
  readonly blockDelayMs?: number;
  readonly headers?: Readonly<Record<string, string>>;
  /** What happens after the content, in place of the reply's proper end. */
  readonly breaksWith?: "reset" | "early_end" | "silence" | "pings" | ApiError;
}

export type Step = ScriptedReply | { readonly error: ApiError } | { readonly connection: "reset" };

export interface StepInput {
  /** The request in the Messages API's form. */
  readonly request: WireBody;
  /** Counts the requests that were accepted, from 0. */
  readonly index: number;
  /** "turn", or what a side request is for. Not known over HTTP. */
  readonly purpose: string | undefined;
}

export type StepSource = (input: StepInput) => Awaitable<Step>;

/** A list is used up step by step. A function answers every request. */
export type Script = readonly (Step | StepSource)[] | StepSource;

export function says(text: string): ScriptedReply {
  return { content: [{ type: "text", text }] };
}

export function callsTool(name: string, input: JsonObject = {}, { id }: { readonly id?: string } = {}): ScriptedReply {
  return { content: [{ type: "tool_use", name, input, ...(id !== undefined && { id }) }] };
}

export function thinks(thinking: string): ScriptedReply {
  return { content: [{ type: "thinking", thinking }] };
}

/** One reply made of several parts, as in `together(says("Looking."), callsTool("Read", input), { stopReason })`. */
export function together(...parts: readonly Partial<ScriptedReply>[]): ScriptedReply {
  return { ...Object.assign({}, ...parts), content: parts.flatMap((part) => part.content ?? []) };
}
