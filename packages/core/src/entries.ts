import type { Failure } from "./failure.js";
import type { Json, JsonObject } from "./json.js";
import { type ContentBlock, type InputBlock, type Message, type ResultContent, reminderBlock } from "./messages.js";
import type { ModelReply, RequestSettings, StopReason, SystemSection, ToolDefinition } from "./model.js";
import type { RunStatus } from "./outcome.js";
import type { ToolsChanged } from "./sent-tools.js";
import type { Charge } from "./usage.js";
import type { ViewEdit } from "./view-edits.js";

/** Every entry carries this as `v`. An entry from a later version is refused. */
export const LOG_VERSION = 1;

export interface PermissionRules {
  readonly allow?: readonly string[] | undefined;
  readonly ask?: readonly string[] | undefined;
  readonly deny?: readonly string[] | undefined;
}

/** A call that waits for a person. It stands for exactly this input. */
export interface Approval {
  readonly id: string;
  readonly toolUseId: string;
  readonly toolName: string;
  readonly input: JsonObject;
  /** The call in words, from the tool's `renderToolUseMessage`. */
  readonly summary: string;
  readonly reason: string;
  /** Rules that would allow such a call without asking. */
  readonly suggestedRules?: readonly string[] | undefined;
  readonly expiresAt?: number | undefined;
  /** The sessions from the child of this one down to the one that asks. */
  readonly agentPath?: readonly string[] | undefined;
}

export type ApprovalAnswer = { readonly by?: string | undefined } & (
  | {
      readonly behavior: "allow";
      readonly updatedInput?: JsonObject | undefined;
      /** Allow rules to keep for the rest of the session. */
      readonly saveRules?: readonly string[] | undefined;
    }
  | { readonly behavior: "deny"; readonly message?: string | undefined }
);

/** What an agent offers in a session, by name. */
export interface Inventory {
  readonly tools: readonly string[];
  readonly servers: readonly string[];
  readonly commands: readonly string[];
  readonly agents: readonly string[];
  readonly skills: readonly string[];
}

/** Values by key, for tools and extensions to keep across restarts. `null` removes one. */
export type StateChanges = Readonly<Record<string, Json>>;

/** What a run resumed elsewhere must know of its session. The environment is never logged. */
export interface SessionSetup {
  readonly cwd: string;
  readonly context?: Json | undefined;
  readonly permissions?: PermissionRules | undefined;
  /** Set for a child, which is deleted with its parent. */
  readonly parentId?: string | undefined;
}

/** The first entry, and again whenever the host sets the session up differently. */
export interface SessionConfigured {
  readonly type: "session_configured";
  readonly setup: SessionSetup;
}

export interface SessionStarted extends Inventory {
  readonly type: "session_started";
  readonly model: string;
}

/** The start of every request, fixed for the life of the session. */
export interface PromptRendered {
  readonly type: "prompt_rendered";
  readonly system: readonly SystemSection[];
  readonly tools: readonly ToolDefinition[];
}

export interface RunStarted {
  readonly type: "run_started";
  readonly runId: string;
  readonly requestId?: string | undefined;
  readonly by?: string | undefined;
  /** Run options that must outlive a pause, such as the output schema. */
  readonly options?: JsonObject | undefined;
}

export interface RunResumed {
  readonly type: "run_resumed";
  readonly runId: string;
}

export interface RunEnded extends Charge {
  readonly type: "run_ended";
  readonly runId: string;
  readonly status: RunStatus;
  readonly reason: string;
  readonly message?: string | undefined;
  readonly turns: number;
}

/** Input that arrived at an arbitrary moment. A `message` with its `inputId` delivers it. */
export interface InputQueued {
  readonly type: "input_queued";
  readonly inputId: string;
  readonly origin: "user" | "harness";
  readonly content: readonly InputBlock[];
  /** Whether the model must see it before the run can end. */
  readonly needsReply: boolean;
  readonly by?: string | undefined;
}

export interface UserMessage {
  readonly type: "message";
  readonly origin: "user" | "harness";
  readonly message: Message & { readonly role: "user" };
  readonly inputId?: string | undefined;
}

export interface AssistantMessage extends Charge {
  readonly type: "message";
  readonly origin: "model";
  readonly message: Message & { readonly role: "assistant" };
  readonly attempt: number;
  readonly model: string;
  readonly stopReason: StopReason;
  readonly contextTokens: number;
  /** The response's other fields. */
  readonly response: Omit<ModelReply, "content" | "usage" | "stop_reason">;
  /** By call id: why its input could not be read. */
  readonly inputErrors?: Readonly<Record<string, string>> | undefined;
}

export interface RequestStarted {
  readonly type: "request_started";
  readonly attempt: number;
  readonly model: string;
  readonly maxOutputTokens: number;
}

/** Consumers drop the deltas and tool events of this attempt. It still cost what it cost. */
export interface AttemptDiscarded extends Charge {
  readonly type: "attempt_discarded";
  readonly attempt: number;
  readonly failure: Failure;
}

/** Spending outside the conversation: a side request, or a child. */
export interface UsageRecorded extends Charge {
  readonly type: "usage_recorded";
  readonly purpose: string;
  readonly model: string;
  /** Takes effect with the charge, so that the two cannot part. */
  readonly state?: StateChanges | undefined;
}

export interface Continued {
  readonly type: "continued";
  readonly reason: string;
}

/** Overrides the host's settings until the run ends. `null` takes an override back. */
export interface SettingsChanged {
  readonly type: "settings_changed";
  readonly settings: { readonly [Name in keyof RequestSettings]?: RequestSettings[Name] | null };
  readonly reason: string;
}

export interface PermissionDecided {
  readonly type: "permission_decided";
  readonly attempt: number;
  readonly toolUseId: string;
  readonly toolName: string;
  readonly behavior: "allow" | "ask" | "deny";
  readonly reason: string;
  /** What kind of thing decided: "tool", "rule", "mode", "hook", "user" and so on. */
  readonly source: string;
  readonly by?: string | undefined;
  /** Allow rules that hold for the rest of the session. */
  readonly savedRules?: readonly string[] | undefined;
}

export interface ApprovalRequested {
  readonly type: "approval_requested";
  readonly approval: Approval;
}

export interface ApprovalResolved {
  readonly type: "approval_resolved";
  readonly approvalId: string;
  readonly answer: ApprovalAnswer;
  /** When it was given, in epoch milliseconds, which can be long before it is logged. */
  readonly answeredAt?: number | undefined;
}

export interface ToolStarted {
  readonly type: "tool_started";
  readonly attempt: number;
  readonly toolUseId: string;
  readonly toolName: string;
  readonly input: JsonObject;
  readonly summary: string;
  /** Whether it may be called again if its result is lost. */
  readonly isRepeatable: boolean;
  /** Set if a hook or an approver replaced the model's input. */
  readonly isRewritten?: true | undefined;
  /** Set if `redact` took something out of `input`. */
  readonly isRedacted?: true | undefined;
}

export interface ToolFinished {
  readonly type: "tool_finished";
  readonly attempt: number;
  readonly toolUseId: string;
  readonly toolName: string;
  readonly content: ResultContent;
  readonly isError: boolean;
  readonly durationMs: number;
  /** Whether compaction may drop the result, since the model can get it again. */
  readonly isClearable?: boolean | undefined;
  /** For hosts and hooks, such as an edit's patch. The model never sees it. */
  readonly data?: Json | undefined;
  /** Sent after the results of the whole reply. */
  readonly attachments?: readonly InputBlock[] | undefined;
  /** Takes effect with the result, so that the two cannot part. */
  readonly state?: StateChanges | undefined;
}

export interface StateChanged {
  readonly type: "state_changed";
  readonly state: StateChanges;
}

/** The only kind of entry that changes what was sent. */
export interface Compacted {
  readonly type: "compacted";
  readonly level: string;
  readonly trigger: string;
  readonly edits: readonly ViewEdit[];
  readonly tokensBefore?: number | undefined;
  readonly tokensAfter?: number | undefined;
  readonly summary?: string | undefined;
  /** How many of the newest messages were protected. A cache breakpoint goes before them. */
  readonly tailMessages?: number | undefined;
}

/** An extension's own record, for its projections and for audit. */
export interface Noted {
  readonly type: "noted";
  readonly name: string;
  readonly data: Json;
}

export type EntryDraft =
  | SessionConfigured
  | SessionStarted
  | PromptRendered
  | ToolsChanged
  | RunStarted
  | RunResumed
  | RunEnded
  | InputQueued
  | UserMessage
  | AssistantMessage
  | RequestStarted
  | AttemptDiscarded
  | UsageRecorded
  | Continued
  | SettingsChanged
  | PermissionDecided
  | ApprovalRequested
  | ApprovalResolved
  | ToolStarted
  | ToolFinished
  | StateChanged
  | Compacted
  | Noted;

export type LogEntry = EntryDraft & {
  readonly v: number;
  /** Counted from 1, without gaps. */
  readonly seq: number;
  /** Epoch milliseconds. */
  readonly at: number;
  /** The inbox position that this entry was drained from. */
  readonly inboxSeq?: number;
};

/** Adds to the user's turn. Append it from a handler of the loop; at other times use `input_queued`. */
export function userMessage(content: readonly ContentBlock[], origin: UserMessage["origin"]): UserMessage {
  return { type: "message", origin, message: { role: "user", content } };
}

export function reminder(text: string): UserMessage {
  return userMessage([reminderBlock(text)], "harness");
}

/** Words of the harness for the model's next request. It can be appended at any moment. */
export function harnessInput(inputId: string, content: readonly InputBlock[], needsReply = false): InputQueued {
  return { type: "input_queued", inputId, origin: "harness", content, needsReply };
}
