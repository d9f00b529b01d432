import type { Approval, Ending, EntryDraft, RunScope, Transition } from "@halyard/core";
import { deferred, messageOf, onAbort, warning } from "@halyard/core";
import { BackgroundTasks } from "@halyard/tools";
import { answersUnder, raised } from "./approvals.js";
import type { ChildRequest } from "./backend.js";
import { stateChange, valuesUnder } from "./lineage.js";
import { Progress, type Supervision } from "./progress.js";
import { emptySummary, notificationId, notificationOf, type Outcome, reportOf, STOPPED } from "./report.js";
import { WORKTREE_KEY_PREFIX } from "./worktrees/worktrees.js";

const KEY_PREFIX = "backgroundAgent:";
const GO_ON = "You were interrupted while the run above you waited for a person. Go on from where you were with:\n\n";

/** What the parent's log holds of a child until it has been reported, and of a named one for good. */
interface Logged {
  readonly request: ChildRequest;
  /** The call that started it. */
  readonly toolUseId?: string | undefined;
  readonly isIdle?: boolean;
  /** For its next run. */
  readonly messages?: readonly string[];
}

interface Live {
  readonly controller: AbortController;
  readonly ended: Promise<void>;
  /** Why the parent has stopped it, if it has. */
  stoppedFor?: "request" | "pause" | "end";
  /** Set while it is paused. */
  approvals?: readonly Approval[];
  report?: string;
}

type RunChild = (request: ChildRequest, supervision: Supervision) => Promise<Outcome>;

/** The children that work beside one run. None outlives it: each ends, or is reported, or waits in the log. */
export class BackgroundAgents {
  readonly #run: RunScope;
  readonly #runChild: RunChild;
  readonly #live = new Map<string, Live>();
  #idsByName: Map<string | undefined, string> | undefined;
  #onChildEnded: (() => void) | undefined;
  #isClosing = false;

  constructor(run: RunScope, runChild: RunChild) {
    this.#run = run;
    this.#runChild = runChild;
  }

  list(): { id: string; name: string | undefined; status: "running" | "waiting" | "idle" }[] {
    return this.#logged().map(({ request: { id, name }, isIdle }) => {
      return { id, name, status: isIdle ? "idle" : this.#live.get(id)?.approvals ? "waiting" : "running" };
    });
  }

  /** Starting the same child again changes nothing. */
  async start(request: ChildRequest, toolUseId?: string): Promise<void> {
    if (this.#find(request.id)) return;
    if (request.name !== undefined && this.#find(request.name)) {
      throw new Error(`There is already an agent named "${request.name}". Choose another name.`);
    }
    await this.#launch({ request, toolUseId });
  }

  /** Gives a named child another run, after its present one if it has one. */
  async wake(nameOrId: string, message: string): Promise<void> {
    const logged = this.#find(nameOrId);
    if (!logged) throw new Error(`There is no agent "${nameOrId}" to wake.`);
    if (logged.isIdle) await this.#launch(this.#nextRun(logged, [...(logged.messages ?? []), message].join("\n\n")));
    else await this.#run.append(recorded({ ...logged, messages: [...(logged.messages ?? []), message] }));
  }

  /** Stops a child, and forgets it. */
  async stop(nameOrId: string): Promise<void> {
    const logged = this.#find(nameOrId);
    if (!logged) return;
    const live = this.#live.get(logged.request.id);
    if (live) await halt(live, "request");
    if (live?.approvals) live.report = reportOf({ summary: emptySummary(logged.request, STOPPED) });
    this.#live.delete(logged.request.id);
    await this.#run.append(stateChange(KEY_PREFIX + logged.request.id, null));
  }

  /** A resumed run takes its children up again. A new one reports those that the last one left behind. */
  async open(isResumed: boolean): Promise<EntryDraft[]> {
    if (!isResumed) {
      // A forked session has its original's records, and must not wake the original's children.
      const foreign = this.#logged().filter(({ request }) => request.parentId !== this.#run.session.id);
      const forgotten = foreign.map(({ request }) => stateChange(KEY_PREFIX + request.id, null));
      return [...(await this.#abandon("superseded")), ...forgotten];
    }
    for (const logged of this.#logged().filter(({ isIdle }) => !isIdle)) {
      const { request } = logged;
      const answers = { ...request.answers, ...answersUnder(request.id, this.#run) };
      // The process can have died between logging a report and noting that it had.
      if (this.#run.view.queuedInput.has(notificationId(request))) await this.#run.append(retired(logged));
      else await this.#launch({ ...logged, request: { ...request, answers } });
    }
    return [];
  }

  /** The model has finished. Holds the run until there is news for it, or no child is left at work. */
  async wait(): Promise<Transition | Ending | undefined> {
    const run = this.#run;
    while (!run.signal.aborted && this.#live.size > 0) {
      if (hasNews(run)) return { reason: "queued_input" };
      if (!this.#isAnyAtWork()) return { status: "paused", reason: "approval_required" };
      const woken = deferred();
      this.#onChildEnded = woken.resolve;
      const cleanUps = [
        run.subscribe(({ type }) => type === "input_queued" && woken.resolve()),
        onAbort(run.signal, () => woken.resolve()),
      ];
      await woken.promise;
      for (const cleanUp of cleanUps) cleanUp();
    }
    return hasNews(run) ? { reason: "queued_input" } : undefined;
  }

  /** Stops what is still at work. A paused run goes on with it later, in any process. */
  async close({ status, reason }: Ending): Promise<EntryDraft[]> {
    this.#isClosing = true;
    await Promise.all([...this.#live.values()].map((live) => halt(live, status === "paused" ? "pause" : "end")));
    const paused = [...this.#live];
    this.#live.clear();
    if (status !== "paused") return this.#abandon(reason);
    return paused.flatMap(([id, { approvals = [] }]) => {
      const listed = new Set(this.#run.view.call(id)?.approvals.map((approval) => approval.id));
      const fresh = approvals.filter((approval) => !listed.has(approval.id));
      return fresh.map(
        (approval) => ({ type: "approval_requested", approval: { ...approval, toolUseId: id } }) as const,
      );
    });
  }

  async #launch(logged: Logged): Promise<void> {
    const run = this.#run;
    const { request, toolUseId = request.id } = logged;
    const { id, description } = request;
    const written = run.append(recorded(logged));
    this.#idsByName?.set(request.name, id);
    if (this.#isClosing) return written;
    const controller = new AbortController();
    const stopFollowing = onAbort(run.signal, () => controller.abort());
    const progress = new Progress();
    const onProgress = (summary: string): void =>
      run.emit({ type: "tool_progress", toolUseId, toolName: "Agent", progress: { agentId: id, summary } });
    const ended = written
      .then(() => this.#runChild(request, { signal: controller.signal, progress, onProgress }))
      .then((outcome) => this.#settle(id, live, outcome))
      .catch((error: unknown) => {
        this.#live.delete(id);
        run.stop({ status: "failed", reason: "extension_failed", message: messageOf(error), cause: error });
      })
      .finally(() => {
        stopFollowing();
        this.#onChildEnded?.();
      });
    const live: Live = { controller, ended };
    this.#live.set(id, live);
    BackgroundTasks.of(run).add({
      id,
      description,
      ended,
      isRunning: () => this.#live.get(id) === live,
      report: () => live.report ?? `It is ${live.approvals ? "waiting for approval" : "running"}. ${progress.summary}`,
      stop: () => (this.#live.has(id) ? this.stop(id) : Promise.resolve()),
    });
    await written;
  }

  async #settle(id: string, live: Live, outcome: Outcome): Promise<void> {
    const run = this.#run;
    const { summary } = outcome;
    if (summary.status === "paused") {
      live.approvals = raised(summary);
      return;
    }
    const { request } = this.#find(id) as Logged;
    const wasCutShort = summary.status === "aborted";
    const isParked = wasCutShort && live.stoppedFor === "pause";
    // Whoever asked it to stop gets its report in answer.
    const isNews = !isParked && live.stoppedFor !== "request";
    const needsReply = !(wasCutShort && this.#isClosing) && !run.signal.aborted;
    const entries = isNews ? [{ ...(await notificationOf(request, outcome, run)), needsReply }] : [];
    if (isNews && wasCutShort) this.#warnOfStop(request);

    // Nothing waits from here to the append, so that no message can slip in between.
    const logged = this.#find(id) as Logged;
    live.report = reportOf(outcome);
    this.#live.delete(id);
    if (isParked) return run.append(recorded(this.#parked(logged, summary.turns)));
    const { messages = [] } = logged;
    const goesOn = messages.length > 0 && !wasCutShort && (live.stoppedFor ?? "pause") === "pause";
    const reported = run.append(...entries, stateChange(WORKTREE_KEY_PREFIX + id, null), retired(logged));
    await Promise.all([reported, goesOn && this.#launch(this.#nextRun(logged, messages.join("\n\n")))]);
  }

  /** Reports the children that the log shows at work, and that nobody will take up again. */
  async #abandon(reason: string): Promise<EntryDraft[]> {
    const entries: EntryDraft[] = [];
    for (const logged of this.#logged().filter(({ isIdle }) => !isIdle)) {
      const { request } = logged;
      const outcome = { summary: emptySummary(request, { ...STOPPED, reason }) };
      const answer = { behavior: "deny", message: "The run has ended." } as const;
      for (const { id: approvalId, toolUseId } of this.#run.view.approvals) {
        if (toolUseId === request.id) entries.push({ type: "approval_resolved", approvalId, answer });
      }
      entries.push({ ...(await notificationOf(request, outcome, this.#run)), needsReply: false }, retired(logged));
      this.#warnOfStop(request);
    }
    return entries;
  }

  #warnOfStop({ id, description }: ChildRequest): void {
    this.#run.emit(warning("agent_stopped", `The background agent ${id} (${description}) was stopped unfinished.`));
  }

  #parked(logged: Logged, turnsTaken: number): Logged {
    const { prompt, definition } = logged.request;
    const { request } = this.#nextRun(logged, prompt.startsWith(GO_ON) ? prompt : GO_ON + prompt);
    const maxTurns = definition.maxTurns && Math.max(1, definition.maxTurns - turnsTaken);
    return { ...logged, request: { ...request, definition: { ...definition, maxTurns } } };
  }

  #nextRun({ request, toolUseId }: Logged, prompt: string): Logged {
    return { request: { ...request, prompt, requestId: this.#run.deps.newId(), answers: undefined }, toolUseId };
  }

  #isAnyAtWork(): boolean {
    for (const { approvals } of this.#live.values()) if (!approvals) return true;
    return false;
  }

  #find(nameOrId: string): Logged | undefined {
    const byId = (id: string | undefined): unknown => this.#run.view.values.get(KEY_PREFIX + id);
    this.#idsByName ??= new Map(this.#logged().map(({ request }) => [request.name, request.id]));
    return (byId(nameOrId) ?? byId(this.#idsByName.get(nameOrId))) as Logged | undefined;
  }

  #logged(): Logged[] {
    return valuesUnder<Logged>(this.#run, KEY_PREFIX).map(([, logged]) => logged);
  }
}

function halt(live: Live, stoppedFor: NonNullable<Live["stoppedFor"]>): Promise<void> {
  live.stoppedFor ??= stoppedFor;
  live.controller.abort();
  return live.ended;
}

function recorded(logged: Logged): EntryDraft {
  return stateChange(KEY_PREFIX + logged.request.id, logged);
}

function retired(logged: Logged): EntryDraft {
  const { id, name } = logged.request;
  return name === undefined ? stateChange(KEY_PREFIX + id, null) : recorded({ ...logged, isIdle: true });
}

/** Whether input is waiting that the model must answer. */
export function hasNews({ view }: RunScope): boolean {
  return [...view.queuedInput.values()].some(({ needsReply }) => needsReply);
}
