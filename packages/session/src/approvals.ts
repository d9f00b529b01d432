import type { Approval, ApprovalAnswer, SessionKey, Store, View } from "@halyard/core";
import { AgentError, copyJson } from "@halyard/core";

export type RespondOutcome = "accepted" | "already_resolved" | "expired";

interface Source {
  readonly store: Store;
  readonly key: SessionKey;
  readonly view: View;
  readonly now: number;
}

/** The inbox takes each id once, which is what makes an approval single-use across processes. */
const inboxId = (approvalId: string): string => `approval:${approvalId}`;

export async function pendingApprovals({ store, key, view, now }: Source): Promise<Approval[]> {
  const posted = new Set((await store.inbox(key, view.inboxSeq)).map(({ id }) => id));
  return view.approvals.filter(({ id, expiresAt = Infinity }) => !posted.has(inboxId(id)) && expiresAt > now);
}

export async function respondTo(source: Source, approvalId: string, answer: ApprovalAnswer): Promise<RespondOutcome> {
  const { store, key, view, now } = source;
  if (answer?.behavior !== "allow" && answer?.behavior !== "deny") {
    throw new AgentError("invalid_option", 'An answer needs `behavior: "allow"` or `behavior: "deny"`.');
  }
  const approval = view.approvals.find(({ id }) => id === approvalId);
  if (!approval) {
    const log = await store.read(key);
    if (log.some((entry) => entry.type === "approval_requested" && entry.approval.id === approvalId)) {
      return "already_resolved";
    }
    throw new AgentError("approval_not_found", `Session ${key.id} never asked for approval ${approvalId}.`);
  }
  if ((approval.expiresAt ?? Infinity) <= now) return "expired";
  const entry = { type: "approval_resolved", approvalId, answer: copyJson(answer) } as const;
  return (await store.post(key, { id: inboxId(approvalId), entry })) ? "accepted" : "already_resolved";
}
