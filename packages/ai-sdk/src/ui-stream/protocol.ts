import type { Approval, Json, JsonObject, RunStatus, Usage } from "@halyard/core";

// The part of the AI SDK's UI message protocol that Halyard speaks. It is restated so that `ai` need not be installed.

/** The `metadata` of an assistant message. Each run is one such message. */
export interface ChatMetadata {
  readonly status: RunStatus | "running";
  /** Why it ended, as in `run_ended`. */
  readonly reason: string | null;
  readonly costUsd: number;
  readonly usage: Usage;
  /** Steers that the model has not been given yet. */
  readonly pendingSteers: readonly string[];
  /** How far into the log the message goes. An answer to an approval continues from here. */
  readonly seq: number;
}

export interface ChatToolOutput {
  /** What the model was told. */
  readonly text: string;
  /** What the tool gave for hosts, such as an edit's patch. */
  readonly data?: Json | undefined;
}

/** The `data-` parts, by name. Only `steer` stays in a message: the others reach `onData`. */
export type ChatData = {
  steer: { readonly text: string };
  progress: { readonly toolCallId: string; readonly progress: Json };
  retry: { readonly attempt: number; readonly delayMs: number; readonly kind: string };
};

export type TextKind = "text" | "reasoning";

export type UIChunk =
  | { type: "start"; messageId: string }
  | { type: "message-metadata"; messageMetadata: ChatMetadata }
  | { type: "start-step" | "finish-step" | "reset-step" }
  | { type: `${TextKind}-start`; id: string }
  | { type: `${TextKind}-delta`; id: string; delta: string }
  | { type: `${TextKind}-end`; id: string; providerMetadata?: { halyard: { discarded: true } } }
  | ({ type: "tool-input-available"; toolName: string } & ToolCallFields)
  | { type: "tool-approval-request"; toolCallId: string; approvalId: string; approvalDescriptor: Approval }
  | { type: "tool-approval-response"; approvalId: string; approved: boolean; reason?: string }
  | { type: "tool-output-available"; toolCallId: string; output: ChatToolOutput }
  | { type: "tool-output-error"; toolCallId: string; errorText: string }
  | { type: "tool-output-denied"; toolCallId: string }
  | SteerPart
  | { type: "data-progress"; transient: true; data: ChatData["progress"] }
  | { type: "data-retry"; transient: true; data: ChatData["retry"] }
  | { type: "error"; errorText: string }
  | { type: "finish"; finishReason: "stop" | "tool-calls" | "length" | "other" };

interface ToolCallFields {
  toolCallId: string;
  input: JsonObject;
  title?: string;
  /** Tells `useChat` that the browser has nothing to run. */
  providerExecuted: true;
}

interface SteerPart {
  type: "data-steer";
  id: string;
  data: ChatData["steer"];
}

type Asked = { id: string; descriptor: Approval };
type Answered<Approved> = Asked & { approved: Approved; reason?: string };

export type ToolPart = { type: `tool-${string}` } & ToolCallFields &
  (
    | { state: "input-available" }
    | { state: "approval-requested"; approval: Asked }
    | { state: "approval-responded"; approval: Answered<boolean> }
    | { state: "output-available"; output: ChatToolOutput; approval?: Answered<true> }
    | { state: "output-error"; errorText: string; approval?: Answered<true> }
    | { state: "output-denied"; approval: Answered<false> }
  );

export type ChatPart =
  | { type: "step-start" }
  | { type: TextKind; text: string; state?: "done" }
  | { type: "file"; mediaType: string; url: string; filename?: string }
  | SteerPart
  | ToolPart;

/** Fits the AI SDK's `UIMessage`. */
export interface ChatMessage {
  id: string;
  role: "user" | "assistant";
  metadata?: ChatMetadata;
  parts: ChatPart[];
}
