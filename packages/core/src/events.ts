import type { LogEntry } from "./entries.js";
import type { Failure } from "./failure.js";
import type { Json } from "./json.js";
import type { RateLimits } from "./model.js";

/** Seen by those who listen at the time, and never logged. */
export type LiveEvent =
  | { readonly type: "text_delta"; readonly text: string }
  | { readonly type: "thinking_delta"; readonly text: string }
  | { readonly type: "rate_limit"; readonly limits: RateLimits }
  | { readonly type: "tool_progress"; readonly toolUseId: string; readonly toolName: string; readonly progress: Json }
  | { readonly type: "warning"; readonly code: string; readonly message: string }
  | {
      readonly type: "retry_scheduled";
      /** The number of the try that follows the wait. It is 1 when another session has found a rate limit. */
      readonly attempt: number;
      readonly delayMs: number;
      readonly failure: Failure;
    }
  | { readonly type: "heartbeat"; readonly remainingMs: number }
  | { readonly type: "cache_break"; readonly cause: string; readonly detail: string; readonly tokens: number }
  /** A label for the calls of one reply, some time after they have finished. */
  | { readonly type: "tool_use_summary"; readonly toolUseIds: readonly string[]; readonly summary: string }
  /** An event of a descendant. `path` lists the session ids from the child down to it. */
  | { readonly type: "child_event"; readonly path: readonly string[]; readonly event: AgentEvent };

/** Plain JSON, shared with the log and with other listeners: read it, do not change it. */
export type AgentEvent = LogEntry | LiveEvent;

export type EventOf<Type extends AgentEvent["type"]> = Extract<AgentEvent, { readonly type: Type }>;

export function warning(code: string, message: string): LiveEvent {
  return { type: "warning", code, message };
}
