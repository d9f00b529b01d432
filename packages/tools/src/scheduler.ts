import type { AgentEvent, EntryDraft, RunScope, ToolBatch, ToolUseBlock } from "@halyard/core";
import { copyJson, deferred, errorResult, OUTCOME_UNKNOWN, onAbort } from "@halyard/core";
import pLimit, { type LimitFunction } from "p-limit";
import { type Admitted, admit, type Gate } from "./admission.js";
import { decided } from "./approval.js";
import { flagOf } from "./authorization.js";
import { execute, reviewed } from "./execution.js";
import { CallStopped, PendingCall } from "./pending-call.js";
import type { ToolRegistry } from "./registry.js";
import { apiContent, type Suspension } from "./result.js";
import { DEFAULT_MAX_RESULT_CHARS, ResultBudget } from "./result-budget.js";
import { parseCall, summaryOf, type ValidCall } from "./validation.js";

const MAX_CONCURRENT_CALLS = 10;

/**
 * Runs the calls of one reply. They are admitted strictly in order, so none overtakes another: a safe
 * read goes at once, anything else waits for the logged reply, and an unsafe call waits to be alone.
 */
export class Scheduler implements ToolBatch, Gate {
  readonly registry: ToolRegistry;
  isQueued = false;
  readonly #run: RunScope;
  readonly #limit: LimitFunction;
  readonly #budget = new ResultBudget();
  readonly #calls = new Map<string, PendingCall>();
  readonly #running = new Map<PendingCall, { readonly call: ValidCall; readonly done: Promise<void> }>();
  readonly #replyLogged = deferred();
  readonly #stopListening: readonly (() => void)[];
  #admissions: Promise<void> = Promise.resolve();
  #phase: "streaming" | "logged" | "discarded" = "streaming";
  #stoppedBecause: string | undefined;
  #failure: { readonly error: unknown } | undefined;

  constructor(registry: ToolRegistry, run: RunScope) {
    this.registry = registry;
    this.#run = run;
    this.#limit = run.local(Scheduler, () => pLimit(MAX_CONCURRENT_CALLS));
    this.#stopListening = [
      onAbort(run.signal, () => this.#stopAll("the run was stopped")),
      run.subscribe((event) => this.#interruptFor(event)),
    ];
  }

  offer(block: ToolUseBlock): void {
    const pending = new PendingCall(block, this.#run);
    this.#calls.set(block.id, pending);
    if (this.#stoppedBecause !== undefined) pending.stop(this.#stoppedBecause);
    this.#admissions = this.#admissions.then(() => this.#schedule(pending)).catch(this.#fail);
  }

  async finish(): Promise<void> {
    this.#phase = "logged";
    for (const pending of this.#unfinished()) if (this.#isVoid(pending)) pending.stop("it was withdrawn");
    for (const block of this.#run.view.openCalls) if (!this.#calls.has(block.id)) this.offer(block);
    this.#replyLogged.resolve();
    await this.#settled();
    if (this.#failure) throw this.#failure.error;
  }

  async cancel(): Promise<void> {
    this.#phase = this.#run.view.openCalls.length > 0 ? "logged" : "discarded";
    this.#stopAll(this.#phase === "logged" ? "the run was stopped" : "its reply was discarded");
    await this.#settled();
  }

  replyLogged(): Promise<void> {
    return this.#replyLogged.promise;
  }

  turnOf({ isReadOnly, isConcurrencySafe }: ValidCall): Promise<void> | undefined {
    if (!isConcurrencySafe) return this.#replyLogged.promise.then(() => this.#idle());
    return isReadOnly ? undefined : this.#replyLogged.promise;
  }

  /** Resolves when the next call may be looked at. */
  async #schedule(pending: PendingCall): Promise<void> {
    const record = this.#run.view.call(pending.block.id);
    if (record?.finished) return;
    if (record?.started && !record.started.isRepeatable) return this.#refuse(pending, OUTCOME_UNKNOWN);
    try {
      const call = await pending.unlessStopped(parseCall(pending, this.registry));
      if ("problem" in call) return await this.#refuse(pending, call.problem);
      if (!call.isReadOnly || !call.isConcurrencySafe) await pending.unlessStopped(this.turnOf(call));
      if (this.#isInterrupted(call)) throw new CallStopped("the user sent a message");
      // The slot comes first, so that a call is authorized immediately before it runs.
      await new Promise<void>((proceed, reject) => {
        this.#limit(() => this.#admitAndRun(pending, call, proceed)).then(proceed, reject);
      });
    } catch (error) {
      if (!(error instanceof CallStopped)) throw error;
      await this.#refuse(pending, record?.started ? OUTCOME_UNKNOWN : `Not run, because ${error.message}.`);
    }
  }

  async #admitAndRun(pending: PendingCall, parsed: ValidCall, proceed: () => void): Promise<void> {
    if (pending.stoppedBecause !== undefined) throw new CallStopped(pending.stoppedBecause);
    const admitted = await admit(pending, parsed, this);
    if (admitted === undefined) this.isQueued = true;
    if (admitted === undefined || this.isQueued) return;
    if ("problem" in admitted) return this.#refuse(pending, admitted.problem);
    const { call, decision } = admitted;
    if (decision.behavior === "deny") {
      return this.#refuse(pending, `Permission denied. ${decision.reason}`, decided(pending, decision));
    }
    const leave = (): void => void this.#running.delete(pending);
    const done = this.#runCall(pending, admitted).catch(this.#fail).then(leave);
    this.#running.set(pending, { call, done });
    if (call.isConcurrencySafe) proceed();
    await done;
  }

  async #runCall(pending: PendingCall, { call, decision }: Admitted): Promise<void> {
    const run = this.#run;
    const { tool, input } = call;
    const { attempt } = run.view;
    const { id: toolUseId } = call;
    const { name: toolName } = tool;
    const isRepeatable = call.isReadOnly || tool.isResumable === true;
    await run.append(decided(pending, decision), {
      type: "tool_started",
      attempt,
      toolUseId,
      toolName,
      input,
      summary: summaryOf(call),
      isRepeatable,
      isRewritten: pending.isModelsOwn(input) ? undefined : true,
    });

    const startedAt = run.deps.clock.now();
    const executed = await execute(pending, call);
    if (this.#isVoid(pending)) return;
    if ("approvals" in executed) return this.#suspend(pending, executed);
    const durationMs = run.deps.clock.now() - startedAt;
    if (executed.isStillRunning && !call.isReadOnly) this.#stopAll(`an earlier ${tool.name} call may still be running`);
    if (executed.result.isError && tool.cancelsSiblings) this.#stopAll(`the ${tool.name} call failed`, pending);

    const result = await reviewed(pending, call, executed.result, durationMs);
    const limitChars = tool.maxResultSizeChars ?? DEFAULT_MAX_RESULT_CHARS;
    const content = await this.#budget.fit(apiContent(result), toolUseId, limitChars, run);
    if (this.#isVoid(pending)) return;
    const { attachments, stateChanges } = pending;
    await run.append({
      type: "tool_finished",
      attempt,
      toolUseId,
      toolName,
      durationMs,
      content,
      isError: result.isError,
      isClearable: flagOf(call, "isClearable") ?? call.isReadOnly,
      data: copyJson(result.data),
      attachments: attachments.length > 0 ? attachments : undefined,
      state: stateChanges.size > 0 ? copyJson(Object.fromEntries(stateChanges)) : undefined,
    });
  }

  async #suspend({ block }: PendingCall, { approvals }: Suspension): Promise<void> {
    this.isQueued = true;
    const known = new Set(this.#run.view.call(block.id)?.approvals.map(({ id }) => id));
    const fresh = approvals.filter(({ id }) => !known.has(id));
    await this.#run.append(
      ...fresh.map(
        (approval): EntryDraft => ({ type: "approval_requested", approval: { ...approval, toolUseId: block.id } }),
      ),
    );
  }

  /** Answers a call that does not run. One behind a pause is left open: by its turn, things may differ. */
  async #refuse(pending: PendingCall, text: string, ...earlier: EntryDraft[]): Promise<void> {
    if (this.#isVoid(pending) || this.isQueued) return;
    const run = this.#run;
    const content = await this.#budget.fit(text.toWellFormed(), pending.block.id, DEFAULT_MAX_RESULT_CHARS, run);
    const attachments = pending.attachments.length > 0 ? pending.attachments : undefined;
    await run.append(...earlier, { ...errorResult(run.view, pending.block, ""), content, attachments });
  }

  /** Whether the call is not part of history after all, or has its result, so that nothing more is logged for it. */
  #isVoid({ block }: PendingCall): boolean {
    if (this.#phase === "streaming") return false;
    return this.#phase === "discarded" || !this.#run.view.awaitsResult(block.id);
  }

  #isInterrupted({ tool }: ValidCall): boolean {
    if (tool.interruptBehavior !== "cancel") return false;
    return [...this.#run.view.queuedInput.values()].some(({ origin }) => origin === "user");
  }

  #interruptFor(event: AgentEvent): void {
    if (event.type !== "input_queued") return;
    for (const [pending, { call }] of this.#running)
      if (this.#isInterrupted(call)) pending.stop("the user sent a message");
  }

  #stopAll(because: string, except?: PendingCall): void {
    this.#stoppedBecause ??= because;
    for (const pending of this.#unfinished()) if (pending !== except) pending.stop(because);
  }

  #unfinished(): PendingCall[] {
    return [...this.#calls.values()].filter(({ block }) => !this.#run.view.call(block.id)?.finished);
  }

  /** The log has failed, so nothing more may take effect. */
  readonly #fail = (error: unknown): void => {
    this.#failure ??= { error };
    this.#stopAll("the run failed");
  };

  async #idle(): Promise<void> {
    for (const { done } of this.#running.values()) await done;
  }

  async #settled(): Promise<void> {
    await this.#admissions;
    if (this.#running.size > 0) await this.#idle();
    for (const stop of this.#stopListening) stop();
  }
}
