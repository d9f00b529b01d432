import type { InputQueued, JsonObject, RunScope, RunSummary } from "@halyard/core";
import { AgentError, harnessInput, messageOf, NO_CHARGE, safeStart, textBlock } from "@halyard/core";
import { storeResult } from "@halyard/tools";
import type { ChildRequest } from "./backend.js";
import { type KeptWorktree, keptNotice } from "./worktrees/worktrees.js";

const MAX_NOTIFIED_CHARS = 30_000;

/** How a child's run came out. */
export interface Outcome {
  readonly summary: RunSummary;
  readonly worktree?: KeptWorktree | undefined;
}

export const STOPPED = { status: "aborted", reason: "aborted", message: undefined } as const;

/** For a child that has given no summary of its own. */
export function emptySummary({ id }: ChildRequest, end: Pick<RunSummary, "status" | "reason" | "message">): RunSummary {
  return { ...end, sessionId: id, text: "", approvals: [], costBreakdown: {}, turns: 0, ...NO_CHARGE };
}

export function failedSummary(request: ChildRequest, error: unknown): RunSummary {
  if (error instanceof AgentError && error.result) return error.result;
  const reason = error instanceof AgentError ? error.code : "extension_failed";
  return emptySummary(request, { status: "failed", reason, message: messageOf(error) });
}

/** For the parent's model. Only a child that completed is ever reported as a success. */
export function reportOf({ summary, worktree }: Outcome): string {
  const { status, reason, message, text } = summary;
  const place = worktree ? [keptNotice(worktree)] : [];
  if (status === "completed") return [text.trim() || "The subagent finished without a report.", ...place].join("\n\n");
  const how = status === "failed" ? "failed" : status === "limit_reached" ? "reached a limit" : "was stopped";
  const why = `The subagent ${how} (${reason}), so its task is unfinished.${message ? ` ${message}` : ""}`;
  return [why, text.trim() ? `Its output so far:\n${text}` : "It had said nothing yet.", ...place].join("\n\n");
}

/** For hosts and hooks. */
export function dataOf({ id, definition }: ChildRequest, { summary, worktree }: Outcome): JsonObject {
  const { status, reason, costUsd, turns } = summary;
  const place = worktree && { worktreePath: worktree.path, worktreeBranch: worktree.branch };
  return { agentId: id, agentType: definition.name, status, reason, costUsd, turns, ...place };
}

export function notificationId({ requestId }: ChildRequest): string {
  return `report-${requestId}`;
}

export async function notificationOf(request: ChildRequest, outcome: Outcome, run: RunScope): Promise<InputQueued> {
  const { id, description } = request;
  const inputId = notificationId(request);
  let { text } = outcome.summary;
  if (text.length > MAX_NOTIFIED_CHARS) {
    const handle = inputId;
    await storeResult(run, handle, text);
    text = `${safeStart(text, MAX_NOTIFIED_CHARS, run)}\n[The rest is stored: call ReadResult with handle "${handle}".]`;
  }
  const result = reportOf({ ...outcome, summary: { ...outcome.summary, text } });
  const fields = { "task-id": id, status: outcome.summary.status, description, result };
  const body = Object.entries(fields).map(([tag, value]) => `<${tag}>${escaped(value)}</${tag}>`);
  const content = [textBlock(["<task-notification>", ...body, "</task-notification>"].join("\n"))];
  return harnessInput(inputId, content, true);
}

/** A child's words must not close the notification, or pass for the harness's. */
export function escaped(text: string): string {
  return text.replaceAll("&", "&amp;").replaceAll("<", "&lt;");
}
