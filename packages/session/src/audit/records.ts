import type { Charge, ContentBlock, JsonObject, LogEntry, RunStatus } from "@halyard/core";
import { isServerCall, PERMISSION_MODE_STATE_KEY } from "@halyard/core";

type By = { readonly by?: string | undefined };
type OfCall = { readonly toolUseId: string; readonly toolName: string };

type Happening =
  | ({ readonly type: "run_started"; readonly requestId?: string | undefined } & By)
  | { readonly type: "run_resumed" }
  | ({ readonly type: "prompt" | "steer"; readonly text: string } & By)
  | ({ readonly type: "reply"; readonly model: string; readonly text: string; readonly durationMs: number } & Charge)
  | ({ readonly type: "request_failed"; readonly reason: string; readonly durationMs: number } & Charge)
  | ({ readonly type: "side_request"; readonly purpose: string; readonly model: string } & Charge)
  | ({
      readonly type: "decision";
      readonly behavior: "allow" | "ask" | "deny";
      readonly source: string;
      readonly reason: string;
    } & OfCall &
      By)
  | ({
      readonly type: "approval_requested";
      readonly approvalId: string;
      readonly input: JsonObject;
      readonly reason: string;
      readonly expiresAt?: number | undefined;
    } & OfCall)
  | ({
      readonly type: "approval_answered";
      readonly toolName?: string | undefined;
      readonly approvalId: string;
      readonly behavior: string;
      readonly message?: string | undefined;
      readonly updatedInput?: JsonObject | undefined;
    } & By)
  | ({ readonly type: "tool_started"; readonly summary: string; readonly input: JsonObject } & OfCall)
  | ({
      readonly type: "tool_finished";
      readonly input?: JsonObject | undefined;
      readonly text: string;
      readonly isError: boolean;
      readonly didRun: boolean;
      readonly durationMs: number;
    } & OfCall)
  | { readonly type: "mode_changed"; readonly mode: string }
  | { readonly type: "compacted"; readonly level: string; readonly trigger: string }
  | { readonly type: "note"; readonly name: string; readonly data: unknown }
  /** Its usage and cost are the run's totals so far, and not a further charge. */
  | ({
      readonly type: "run_ended";
      readonly status: RunStatus;
      readonly reason: string;
      readonly message?: string | undefined;
      readonly turns: number;
      readonly durationMs: number;
    } & Charge);

/** One thing that happened. `seq` is that of the entry that it comes from. */
export type AuditRecord = {
  /** ISO 8601, in UTC. */
  readonly time: string;
  readonly sessionId: string;
  readonly seq: number;
  readonly runId?: string | undefined;
} & Happening;

/** Turns one session's entries, in order, into records. */
export class Auditor {
  readonly #sessionId: string;
  #run: (LogEntry & { type: "run_started" }) | undefined;
  #requestedAt = 0;
  /** The calls that have no result yet. */
  readonly #inputs = new Map<string, JsonObject>();
  readonly #toolsByApproval = new Map<string, string>();
  readonly #started = new Set<string>();

  constructor(sessionId: string) {
    this.#sessionId = sessionId;
  }

  recordOf(entry: LogEntry): AuditRecord | undefined {
    if (entry.type === "run_started") this.#run = entry;
    if (entry.type === "request_started") this.#requestedAt = entry.at;
    const happening = this.#ofConversation(entry) ?? this.#ofCall(entry);
    const place = { sessionId: this.#sessionId, seq: entry.seq, runId: this.#run?.runId };
    const at = (entry.type === "approval_resolved" && entry.answeredAt) || entry.at;
    return happening && { time: new Date(at).toISOString(), ...place, ...happening };
  }

  #ofConversation(entry: LogEntry): Happening | undefined {
    switch (entry.type) {
      case "run_started":
        return { type: "run_started", requestId: entry.requestId, by: entry.by };
      case "run_resumed":
        return { type: "run_resumed" };
      case "input_queued":
        return entry.origin === "user" ? { type: "steer", text: shown(entry.content), by: entry.by } : undefined;
      case "message": {
        const { content } = entry.message;
        if (entry.origin !== "model") {
          const isPrompt = entry.origin === "user" && entry.inputId === undefined;
          return isPrompt ? { type: "prompt", text: shown(content), by: this.#run?.by } : undefined;
        }
        for (const block of content) if (block.type === "tool_use") this.#inputs.set(block.id, block.input);
        const durationMs = entry.at - this.#requestedAt;
        return { type: "reply", model: entry.model, text: shown(content), durationMs, ...spent(entry) };
      }
      case "attempt_discarded":
        return {
          type: "request_failed",
          reason: entry.failure.message,
          durationMs: entry.at - this.#requestedAt,
          ...spent(entry),
        };
      case "usage_recorded":
        return { type: "side_request", purpose: entry.purpose, model: entry.model, ...spent(entry) };
      case "state_changed":
        return modeChange(entry.state);
      case "compacted":
        return { type: "compacted", level: entry.level, trigger: entry.trigger };
      case "noted":
        return { type: "note", name: entry.name, data: entry.data };
      case "run_ended": {
        const { status, reason, message, turns } = entry;
        const durationMs = entry.at - (this.#run?.at ?? entry.at);
        return { type: "run_ended", status, reason, message, turns, durationMs, ...spent(entry) };
      }
      default:
        return undefined;
    }
  }

  #ofCall(entry: LogEntry): Happening | undefined {
    switch (entry.type) {
      case "permission_decided": {
        const { behavior, source, reason, by } = entry;
        return { type: "decision", ...ofCall(entry), behavior, source, reason, by };
      }
      case "approval_requested": {
        const { id, input, reason, expiresAt } = entry.approval;
        this.#toolsByApproval.set(id, entry.approval.toolName);
        return { type: "approval_requested", ...ofCall(entry.approval), approvalId: id, input, reason, expiresAt };
      }
      case "approval_resolved": {
        const { approvalId, answer } = entry;
        return { type: "approval_answered", approvalId, toolName: this.#toolsByApproval.get(approvalId), ...answer };
      }
      case "tool_started":
        this.#started.add(entry.toolUseId);
        return { type: "tool_started", ...ofCall(entry), summary: entry.summary, input: entry.input };
      case "tool_finished": {
        const { toolUseId, content, isError, durationMs } = entry;
        const didRun = this.#started.delete(toolUseId);
        // A call that never started has no other record of what was asked for.
        const input = didRun ? undefined : this.#inputs.get(toolUseId);
        this.#inputs.delete(toolUseId);
        return { type: "tool_finished", ...ofCall(entry), input, text: shown(content), isError, didRun, durationMs };
      }
      default:
        return undefined;
    }
  }
}

const spent = ({ usage, costUsd }: Charge): Charge => ({ usage, costUsd });
const ofCall = ({ toolUseId, toolName }: OfCall): OfCall => ({ toolUseId, toolName });

function modeChange({ [PERMISSION_MODE_STATE_KEY]: mode }: JsonObject): Happening | undefined {
  return typeof mode === "string" ? { type: "mode_changed", mode } : undefined;
}

/** Media and what the server ran are named, and thinking and calls are left out. */
function shown(content: string | readonly ContentBlock[]): string {
  if (typeof content === "string") return content;
  const parts = content.flatMap((block) => {
    if (block.type === "text") return block.text;
    if (block.type === "image" || block.type === "document") return `[${block.type}]`;
    return isServerCall(block) ? `[${String(block.name)} ${JSON.stringify(block.input)}]` : [];
  });
  return parts.join("\n");
}
