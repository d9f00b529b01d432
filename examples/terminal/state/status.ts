import type { AgentEvent, EventOf, Json } from "halyard";

export interface Todo {
  readonly content: string;
  readonly status: "pending" | "in_progress" | "completed";
  readonly activeForm?: string;
}

export interface Status {
  readonly model: string;
  readonly mode: string;
  readonly costUsd: number;
  readonly contextTokens: number;
  /** What is left of the tightest rate limit, from 0 to 1. Missing until the API has reported one. */
  readonly headroom?: number | undefined;
  readonly todos: readonly Todo[];
  readonly phase: "idle" | "working" | "sampling";
  /** When the run last gave a sign of life, in epoch milliseconds. */
  readonly heardAt: number;
}

export function newStatus(model: string): Status {
  return { model, mode: "default", costUsd: 0, contextTokens: 0, todos: [], phase: "idle", heardAt: 0 };
}

export function reduceStatus(before: Status, event: AgentEvent, now: number): Status {
  const status = { ...before, costUsd: before.costUsd + costOf(event) };
  switch (event.type) {
    case "run_started":
    case "run_resumed":
    case "attempt_discarded":
      return { ...status, phase: "working" };
    case "run_ended":
      return { ...status, phase: "idle" };
    case "request_started":
      return { ...status, phase: "sampling", model: event.model, heardAt: now };
    case "text_delta":
    case "thinking_delta":
    case "tool_started":
      return { ...status, heardAt: now };
    case "message":
      return event.origin === "model" ? { ...status, phase: "working", contextTokens: event.contextTokens } : status;
    case "compacted":
      return { ...status, contextTokens: event.tokensAfter ?? status.contextTokens };
    case "rate_limit":
      return { ...status, headroom: headroomOf(event) };
    case "state_changed":
      return withMode(status, event.state.permissionMode);
    case "tool_finished": {
      const { todos = status.todos } = (event.toolName === "TodoWrite" ? (event.data ?? {}) : {}) as { todos?: Todo[] };
      return withMode({ ...status, todos }, event.state?.permissionMode);
    }
    default:
      return status;
  }
}

/** `run_ended` repeats its run's total, and a subagent's spending comes back as `usage_recorded`. */
export function costOf(event: AgentEvent): number {
  return "costUsd" in event && event.type !== "run_ended" ? event.costUsd : 0;
}

/** How long the model has been silent. A slow tool is no stall. */
export function stalledMs({ phase, heardAt }: Status, now: number): number {
  return phase === "sampling" ? Math.max(0, now - heardAt) : 0;
}

function headroomOf({ limits }: EventOf<"rate_limit">): number {
  return Math.min(1, ...Object.values(limits).map(({ remaining, limit }) => (limit > 0 ? remaining / limit : 0)));
}

function withMode(status: Status, mode: Json | undefined): Status {
  return typeof mode === "string" ? { ...status, mode } : status;
}
