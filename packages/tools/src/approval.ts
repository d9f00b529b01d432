import type { Approval, ApprovalAnswer, EntryDraft, PermissionDecided } from "@halyard/core";
import { copyJson, firstAnswer, harnessInput, messageOf } from "@halyard/core";
import { judge } from "./authorization.js";
import type { PendingCall } from "./pending-call.js";
import { type AskAnswer, answerAsk, type Verdict } from "./points.js";
import type { ToolRegistry } from "./registry.js";
import { type Invalid, summaryOf, type ValidCall, validated, withInput } from "./validation.js";

export type Decision = Verdict & Pick<PermissionDecided, "by" | "savedRules">;
export type Answer = ApprovalAnswer & { readonly source?: string | undefined };

/** What running out of time counts as. */
export const APPROVAL_EXPIRED = {
  behavior: "deny",
  message: "The request for approval expired.",
  source: "expiry",
} as const;

export function decided({ block, run }: PendingCall, decision: Decision): PermissionDecided {
  const { behavior, reason, source, by, savedRules } = decision;
  const { attempt } = run.view;
  return {
    type: "permission_decided",
    attempt,
    toolUseId: block.id,
    toolName: block.name,
    behavior,
    reason,
    source,
    by,
    savedRules,
  };
}

/** Puts an ask to whoever can answer now. `undefined` means that it is logged as pending. */
export async function ask(
  pending: PendingCall,
  call: ValidCall,
  verdict: Verdict,
  { isQueued }: { readonly isQueued: boolean },
): Promise<Answer | undefined> {
  const { run } = pending;
  const { reason, suggestedRules } = verdict;
  const asked = { toolUseId: call.id, toolName: call.tool.name, input: call.input, summary: summaryOf(call) };
  const approval: Approval = { id: run.deps.newId(), ...asked, reason, suggestedRules };
  await run.append(decided(pending, verdict));

  const answer = verdict.pauses ? undefined : await pending.unlessStopped(consult(call, verdict, approval));
  const isAnswered = answer !== undefined && answer.behavior !== "pause";
  if (isAnswered && !isQueued) return answer;

  // An answer for a call that must wait its turn is kept too, so that nobody is asked twice.
  const expiresAt = answer?.behavior === "pause" ? answer.expiresAt : undefined;
  const entries: EntryDraft[] = isAnswered
    ? [
        { type: "approval_requested", approval },
        { type: "approval_resolved", approvalId: approval.id, answer },
      ]
    : [{ type: "approval_requested", approval: { ...approval, expiresAt } }];
  if (pending.attachments.length > 0) entries.push(harnessInput(approval.id, pending.attachments));
  await run.append(...entries);
  return undefined;
}

async function consult(call: ValidCall, verdict: Verdict, approval: Approval): Promise<AskAnswer | undefined> {
  const { run } = call.context;
  try {
    const answer = await firstAnswer(run.handlers(answerAsk), { call, verdict, approval }, run);
    if (answer === undefined || ["allow", "deny", "pause"].includes(answer.behavior)) return copyJson(answer);
    throw new TypeError('its answer needs the behavior "allow", "deny" or "pause"');
  } catch (error) {
    return { behavior: "deny", message: `Asking for permission failed: ${messageOf(error)}`, source: "error" };
  }
}

/** The answer that the log holds for an approval, where running out of time counts as a refusal. */
export function loggedAnswer({ run }: PendingCall, approval: Approval): Answer | undefined {
  const answer = run.view.answerTo(approval.id);
  if (answer || (approval.expiresAt ?? Infinity) > run.deps.clock.now()) return answer;
  return APPROVAL_EXPIRED;
}

/** What an answer comes to. Time has passed and the input may have changed, so denies are checked again. */
export async function applyAnswer(
  pending: PendingCall,
  asked: ValidCall,
  answer: Answer,
  registry: ToolRegistry,
): Promise<{ readonly call: ValidCall; readonly decision: Decision } | Invalid> {
  const { by, source = "user" } = answer;
  if (answer.behavior === "deny") {
    return { call: asked, decision: { behavior: "deny", reason: answer.message || "The user declined.", source, by } };
  }
  const { updatedInput, saveRules: savedRules } = answer;
  const call = updatedInput ? await validated(await withInput(pending, asked.tool, updatedInput, registry)) : asked;
  if ("problem" in call) return { problem: `The approver changed the input. ${call.problem}` };
  const verdict = await judge(call, [], pending.run);
  if (verdict.behavior === "deny") return { call, decision: verdict };
  return { call, decision: { behavior: "allow", reason: "It was approved.", source, by, savedRules } };
}
