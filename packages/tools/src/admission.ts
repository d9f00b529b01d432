import { type Answer, applyAnswer, ask, type Decision, loggedAnswer } from "./approval.js";
import { judge } from "./authorization.js";
import type { PendingCall } from "./pending-call.js";
import type { ToolRegistry } from "./registry.js";
import { type Invalid, screened, type ValidCall, validated } from "./validation.js";

export interface Admitted {
  readonly call: ValidCall;
  /** Never an ask. */
  readonly decision: Decision;
}

/** The scheduler's side of admission. */
export interface Gate {
  readonly registry: ToolRegistry;
  /** An earlier call has paused, so this one is only looked at for the approval that it will need. */
  readonly isQueued: boolean;
  /** Resolves when nothing stands in the way of a call of this kind. */
  turnOf(call: ValidCall): Promise<void> | undefined;
  replyLogged(): Promise<void>;
}

const ALREADY_ALLOWED: Answer = { behavior: "allow", source: "resume" };

/** Steps 2 to 4: validation, before-tool handlers and authorization. `undefined` means that the call waits. */
export async function admit(
  pending: PendingCall,
  parsed: ValidCall,
  gate: Gate,
): Promise<Admitted | Invalid | undefined> {
  const { run, block } = pending;
  const record = run.view.call(block.id);
  const approval = record?.approvals[0];
  const earlierAnswer = record?.started ? ALREADY_ALLOWED : approval && loggedAnswer(pending, approval);
  if ((approval && !earlierAnswer) || (earlierAnswer && gate.isQueued)) return undefined;

  const valid = parsed.tool.validateInput ? await pending.unlessStopped(validated(parsed)) : parsed;
  if ("problem" in valid) return valid;
  if (earlierAnswer) return answered(pending, valid, earlierAnswer, gate);

  const seen = await pending.unlessStopped(screened(pending, valid, gate.registry));
  if ("problem" in seen) return seen;
  const { call, verdicts } = seen;
  // A rewrite can turn a read into a write.
  if (call !== parsed) await pending.unlessStopped(gate.turnOf(call));
  const verdict = await pending.unlessStopped(judge(call, verdicts, run));
  if (verdict.behavior !== "ask") return { call, decision: verdict };

  await pending.unlessStopped(gate.replyLogged());
  const answer = await ask(pending, call, verdict, gate);
  return answer && answered(pending, call, answer, gate);
}

async function answered(
  pending: PendingCall,
  call: ValidCall,
  answer: Answer,
  gate: Gate,
): Promise<Admitted | Invalid> {
  // The approver's input may be of another kind than the model's, so it waits as a write would.
  if (answer.behavior === "allow" && answer.updatedInput) {
    await pending.unlessStopped(gate.turnOf({ ...call, isConcurrencySafe: false }));
  }
  return pending.unlessStopped(applyAnswer(pending, call, answer, gate.registry));
}
