import type { Approval, ApprovalAnswer, LogSource, View } from "@halyard/core";
import { AgentError, copyJson, entriesOf, isRecord } from "@halyard/core";
import { APPROVAL_EXPIRED } from "@halyard/tools";
import { post, withView } from "./access.js";
import { type Handle, sessionNotFound } from "./handle.js";

export type RespondOutcome = "accepted" | "already_resolved" | "expired";

/** The inbox takes each id once, which is what makes an approval single-use across processes. */
const inboxId = (approvalId: string): string => `approval:${approvalId}`;

const hasExpired = ({ expiresAt = Infinity }: Approval, now: number): boolean => expiresAt <= now;

export async function pendingApprovals(handle: Handle): Promise<Approval[]> {
  const { clock } = await handle.hub.config.deps();
  const { approvals, inboxSeq } = await withView(handle, ({ approvals, inboxSeq }) => ({ approvals, inboxSeq }));
  if (approvals.length === 0) return [];
  const posted = new Set((await handle.store.inbox(handle.session, inboxSeq)).map(({ id }) => id));
  return copyJson(approvals.filter((open) => !posted.has(inboxId(open.id)) && !hasExpired(open, clock.now())));
}

export async function respondTo(handle: Handle, approvalId: string, given: ApprovalAnswer): Promise<RespondOutcome> {
  const answer = checkedAnswer(given);
  const { clock } = await handle.hub.config.deps();
  const approval = await withView(handle, (view) => {
    if (view.seq === 0) throw sessionNotFound(handle.session);
    return view.approvals.find(({ id }) => id === approvalId);
  });
  if (!approval) return pastOutcome(handle, approvalId);
  if (hasExpired(approval, clock.now())) {
    const posted = await handle.store.inbox(handle.session, 0);
    const earlier = posted.find(({ id }) => id === inboxId(approvalId))?.entry;
    return earlier?.type === "approval_resolved" ? outcomeAfter(earlier.answer) : "expired";
  }
  const entry = { type: "approval_resolved", approvalId, answer, answeredAt: clock.now() } as const;
  const isFirst = await post(handle, entry, inboxId(approvalId));
  return isFirst ? "accepted" : "already_resolved";
}

/** The writer's own refusals go through the inbox too, so that nobody is told "accepted" after one. */
export async function settleApprovals(
  { store, session }: LogSource,
  view: View,
  now: number,
  refusal: string | undefined,
): Promise<void> {
  for (const approval of view.approvals) {
    const refused = refusal === undefined ? undefined : ({ behavior: "deny", message: refusal } as const);
    const answer = hasExpired(approval, now) ? APPROVAL_EXPIRED : refused;
    if (!answer) continue;
    const entry = { type: "approval_resolved", approvalId: approval.id, answer } as const;
    await store.post(session, { id: inboxId(approval.id), entry });
  }
}

async function pastOutcome(source: LogSource, approvalId: string): Promise<RespondOutcome> {
  let wasAsked = false;
  for await (const entry of entriesOf(source)) {
    wasAsked ||= entry.type === "approval_requested" && entry.approval.id === approvalId;
    if (entry.type === "approval_resolved" && entry.approvalId === approvalId) return outcomeAfter(entry.answer);
  }
  if (wasAsked) return "already_resolved";
  throw new AgentError("approval_not_found", `Session ${source.session.id} never asked for approval ${approvalId}.`);
}

function outcomeAfter(answer: ApprovalAnswer): RespondOutcome {
  return "source" in answer && answer.source === APPROVAL_EXPIRED.source ? "expired" : "already_resolved";
}

/** An answer is final once posted, so a mistake in it must show now. Other members are left out. */
function checkedAnswer(answer: ApprovalAnswer): ApprovalAnswer {
  const check = (isRight: boolean, need: string): void => {
    if (!isRight) throw new AgentError("invalid_option", `An answer needs ${need}.`);
  };
  const isText = (value: unknown): boolean => typeof value === "string";
  check(answer?.behavior === "allow" || answer?.behavior === "deny", '`behavior: "allow"` or `behavior: "deny"`');
  const { by } = answer;
  check(isText(by ?? ""), "`by` to be text");
  if (answer.behavior === "deny") {
    check(isText(answer.message ?? ""), "`message` to be text");
    return copyJson({ behavior: "deny", by, message: answer.message });
  }
  const { updatedInput, saveRules } = answer;
  check(isRecord(updatedInput ?? {}), "`updatedInput` to be an object");
  check(saveRules === undefined || (Array.isArray(saveRules) && saveRules.every(isText)), "`saveRules` to list rules");
  return copyJson({ behavior: "allow", by, updatedInput, saveRules });
}
