import type { AgentEvent, ApprovalAnswer, Delegation, RunScope, RunSummary } from "@halyard/core";
import type { AgentType } from "./agent-type.js";
import { type AgentBackend, type ChildControls, type ChildRequest, inProcessBackend } from "./backend.js";
import { BackgroundAgents } from "./background.js";
import { BILL_KEY_PREFIX, Bill } from "./bill.js";
import { runChild, runChildAlone } from "./child-run.js";
import { runElsewhere } from "./elsewhere.js";
import type { SubagentHost } from "./host.js";
import { lineageOf, stateChange } from "./lineage.js";
import { Progress, type Supervision } from "./progress.js";
import { emptySummary, failedSummary, type Outcome, STOPPED } from "./report.js";
import { type ChildOrder, mayNest, requestFor, typesOf } from "./request.js";
import { takeSlot } from "./slots.js";
import { keptNotice, WORKTREE_KEY_PREFIX, Worktrees } from "./worktrees/worktrees.js";

const DEFAULT_MAX_CONCURRENT = 10;
const NOBODY_TO_ASK: ApprovalAnswer = { behavior: "deny", message: "It needs approval, and nobody can be asked." };

const unsettled = (): Set<Promise<unknown>> => new Set();

/** The parent's side of every child of one agent. */
export class Subagents {
  readonly host: SubagentHost;
  readonly worktrees: Worktrees;

  constructor(host: SubagentHost) {
    this.host = host;
    this.worktrees = new Worktrees(host);
  }

  requestFor(order: ChildOrder, run: RunScope): ChildRequest {
    return requestFor(this.host, order, run);
  }

  types(run: RunScope): readonly AgentType[] {
    return typesOf(this.host, run);
  }

  background(run: RunScope): BackgroundAgents {
    return run.local(BackgroundAgents, () => new BackgroundAgents(run, (child, how) => this.run(child, run, how)));
  }

  /** Sees a child to its end or pause, on the agent's backend. It never rejects. */
  run(request: ChildRequest, parent: RunScope, supervision: Supervision): Promise<Outcome> {
    const { backend = inProcessBackend, limits } = this.host;
    const size = limits?.maxConcurrent ?? DEFAULT_MAX_CONCURRENT;
    const running = parent.local(unsettled, unsettled);
    const outcome = takeSlot(parent, request.inherited.depth, size, supervision.signal)
      .then((free) => this.#inPlace(request, parent, supervision, backend).finally(free))
      .finally(() => running.delete(outcome));
    running.add(outcome);
    return outcome;
  }

  /** Resolves when no child of `run` is at work. */
  async settled(run: RunScope): Promise<void> {
    await Promise.all(run.local(unsettled, unsettled));
  }

  /** For a worker: runs a request that another process has made. */
  runAlone(request: ChildRequest, controls: ChildControls): Promise<RunSummary> {
    return runChildAlone(this.host, request, controls);
  }

  /** For hooks and skills. Their caller already holds up the run, so they wait for no slot and stay in this process. */
  async delegate({ signal: given, withoutHooks, ...order }: Delegation, run: RunScope): Promise<RunSummary> {
    if (!withoutHooks && !mayNest(this.host, lineageOf(run).depth))
      throw new Error("Subagents cannot be nested any deeper.");
    const options = withoutHooks ? { withoutHooks } : undefined;
    let request = requestFor(this.host, { ...order, key: run.deps.newId(), options }, run);
    const signal = given ? AbortSignal.any([given, run.signal]) : run.signal;
    for (;;) {
      const { summary, worktree } = await this.#inPlace(request, run, { signal }, inProcessBackend);
      if (summary.status !== "paused" || summary.approvals.length === 0) {
        const keys = [BILL_KEY_PREFIX, WORKTREE_KEY_PREFIX].map((prefix) => prefix + request.id);
        if (!run.hasEnded) await run.append(...keys.map((key) => stateChange(key, null)));
        return worktree ? { ...summary, text: `${summary.text}\n\n${keptNotice(worktree)}` } : summary;
      }
      request = { ...request, answers: Object.fromEntries(summary.approvals.map(({ id }) => [id, NOBODY_TO_ASK])) };
    }
  }

  /** In a worktree of its own, if it is to have one. */
  async #inPlace(request: ChildRequest, parent: RunScope, how: Supervision, backend: AgentBackend): Promise<Outcome> {
    if (how.signal.aborted) return { summary: emptySummary(request, STOPPED) };
    // In plan mode a child has nothing to keep apart, and a new branch would itself be a change.
    const key = WORKTREE_KEY_PREFIX + request.id;
    const isIsolated =
      request.definition.isolation && (request.inherited.mode !== "plan" || parent.view.values.has(key));
    if (!isIsolated) return { summary: await this.#drive(request, parent, how, backend) };
    try {
      const worktree = await this.worktrees.open(request.id, parent);
      await parent.append(stateChange(key, worktree.path));
      const summary = await this.#drive({ ...request, worktree, cwd: worktree.cwd }, parent, how, backend);
      return summary.status === "paused"
        ? { summary }
        : { summary, worktree: await this.worktrees.leave(worktree, parent) };
    } catch (error) {
      return { summary: failedSummary(request, error) };
    }
  }

  async #drive(request: ChildRequest, parent: RunScope, how: Supervision, backend: AgentBackend): Promise<RunSummary> {
    const { host } = this;
    const { signal, progress = new Progress(), onProgress } = how;
    const bill = new Bill(parent, request);
    const onEvent = (event: AgentEvent): void => {
      bill.observe(event);
      progress.observe(event);
      const isNested = event.type === "child_event";
      const path = isNested ? [request.id, ...event.path] : [request.id];
      parent.emit({ type: "child_event", path, event: isNested ? event.event : event });
      if (event.type === "tool_started") onProgress?.(progress.summary);
    };
    const summary = await (backend === inProcessBackend
      ? runChild(host, request, parent, { signal, onEvent })
      : runElsewhere(host, backend, request, { parent, signal, onEvent, bill }));
    await bill.settle(summary);
    return summary.status === "completed" ? summary : { ...summary, text: progress.text || summary.text };
  }
}
