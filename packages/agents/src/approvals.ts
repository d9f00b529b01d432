import type { Approval, ApprovalAnswer, RunScope, RunSummary } from "@halyard/core";

/** A paused child's approvals, as its parent lists them. */
export function raised({ sessionId, approvals }: RunSummary): Approval[] {
  return approvals.map((approval) => ({ ...approval, agentPath: [sessionId, ...(approval.agentPath ?? [])] }));
}

/** The answers that the parent has had to the approvals that it lists under `toolUseId`. */
export function answersUnder(toolUseId: string, { view }: RunScope): Record<string, ApprovalAnswer> {
  return Object.fromEntries(
    (view.call(toolUseId)?.approvals ?? []).flatMap(({ id, agentPath }) => {
      const answer = agentPath && view.answerTo(id);
      return answer ? [[id, answer]] : [];
    }),
  );
}
