import { abortable } from "./abort.js";
import type { QueryDeps } from "./deps.js";
import { reminder } from "./entries.js";
import { AgentError } from "./errors.js";
import type { AgentEvent } from "./events.js";
import type { Failure } from "./failure.js";
import { isToolUse } from "./messages.js";
import type { ModelRequest } from "./model.js";
import { Outbox } from "./outbox.js";
import { type Ending, isEnding, type RunSummary, type Transition } from "./outcome.js";
import { isCutOff } from "./reply.js";
import { endingForError, endingForFailure, endRun, summarize } from "./run-end.js";
import { beginRun, openingEntries, type StartParams } from "./run-start.js";
import type { Sampled } from "./sample.js";
import { RunScope, type ScopeParams } from "./scope.js";
import { Turn } from "./turn.js";
import type { View } from "./view.js";

export interface QueryParams extends ScopeParams, StartParams {
  /** The most replies that the run may take. The last one's calls still run. */
  readonly maxTurns?: number | undefined;
}

/** Where the loop stands. All else that it knows is in the view, so a resumed run is no special case. */
type State =
  | { readonly step: "begin" }
  | { readonly step: "prepare" }
  | { readonly step: "sample"; readonly request: ModelRequest }
  | { readonly step: "recover"; readonly request: ModelRequest; readonly sampled: Sampled & { failure: Failure } }
  | { readonly step: "run_tools"; readonly recovery?: Transition }
  | { readonly step: "decide" }
  | { readonly step: "end"; readonly ending: Ending }
  | { readonly step: "done"; readonly ending: Ending };

interface Loop {
  readonly params: QueryParams;
  readonly run: RunScope;
  readonly turn: Turn;
}

/** A server that only ever pauses must not hold the run for good. */
const MAX_PAUSES_IN_A_ROW = 25;

/**
 * One run of an agent: prepare, sample, run tools, decide, and round again for a named reason.
 *
 * It goes no faster than its events are taken. Leaving the loop aborts it, and every way out ends the
 * run in the log with a result for each call. A failed run throws `AgentError` after its last event.
 */
export async function* query(params: QueryParams, deps: QueryDeps): AsyncGenerator<AgentEvent, RunSummary, void> {
  const run = new RunScope(params, deps);
  const outbox = new Outbox();
  const loop: Loop = { params, run, turn: new Turn(run, outbox) };
  run.subscribe((event) => outbox.push(event));

  let state = { step: "begin" } as State;
  let stepping: Promise<void> | undefined;
  try {
    while (state.step !== "done") {
      stepping = advance(state, loop).then((next) => {
        state = next;
        stepping = undefined;
        outbox.wake();
      });
      for (let event = outbox.take(); event || stepping; event = outbox.take()) {
        if (event) yield event;
        else await outbox.arrival();
      }
    }
  } finally {
    if (state.step !== "done") {
      outbox.abandon();
      run.stop({ status: "aborted", reason: "aborted" });
      await stepping;
      for (let rest: State = state; rest.step !== "done"; ) rest = await advance(rest, loop);
    }
    run.close();
  }

  const { ending } = state;
  const result = summarize(run.view, run.session.id, ending);
  if (ending.status === "failed") throw new AgentError(ending.reason, ending.message, { cause: ending.cause, result });
  return result;
}

/** Takes one step. It never throws: whatever goes wrong becomes the way the run ends. */
async function advance(state: State, loop: Loop): Promise<State> {
  const { run } = loop;
  try {
    if (run.stoppedWith && state.step !== "begin" && state.step !== "end") return end(run.stoppedWith);
    switch (state.step) {
      case "begin":
        return await begin(loop);
      case "prepare":
        return await prepare(loop);
      case "sample":
        return await sample(state.request, loop);
      case "recover":
        return await recover(state, loop);
      case "run_tools":
        return await runTools(state.recovery, loop);
      case "decide":
        return await decide(loop);
      case "end":
        return await finish(state.ending, loop);
      case "done":
        return state;
    }
  } catch (error) {
    if (state.step === "end") return { step: "done", ending: endingForError(error) };
    return end(run.stoppedWith ?? endingForError(error));
  }
}

async function begin({ params, run }: Loop): Promise<State> {
  try {
    await run.append(...openingEntries(params, run));
  } catch (error) {
    return { step: "done", ending: endingForError(error) };
  }
  run.signal.throwIfAborted();
  await abortable(beginRun(params, run), run.signal);
  if (!run.view.run?.hasPrompt) {
    const message = "The process died before the prompt was logged. Send it again.";
    return end({ status: "aborted", reason: "prompt_not_logged", message });
  }
  return { step: run.view.run.isUndecided ? "run_tools" : "prepare" };
}

async function prepare({ params, run }: Loop): Promise<State> {
  if ((run.view.run?.turns ?? 0) >= (params.maxTurns ?? Infinity)) {
    return end({ status: "limit_reached", reason: "max_turns" });
  }
  const prepared = await abortable(run.deps.prepare(run), run.signal);
  return "status" in prepared ? end(prepared) : { step: "sample", request: prepared };
}

async function sample(request: ModelRequest, { turn }: Loop): Promise<State> {
  const sampled = await turn.sample(request);
  if (sampled.failure) return { step: "recover", request, sampled };
  await turn.keep(sampled.reply);
  return { step: "run_tools" };
}

async function recover({ request, sampled }: State & { step: "recover" }, { run, turn }: Loop): Promise<State> {
  const { failure, reply, cause } = sampled;
  const answer = await abortable(run.deps.recover({ failure, request }, run), run.signal);
  const decision = answer ?? endingForFailure(failure, cause);
  // With nothing left to try, half an answer is worth more to the caller than none.
  const isKept = reply && isCutOff(reply.stopReason) && (isEnding(decision) || decision.keepReply);
  await (isKept ? turn.keep(reply) : turn.discard(failure));
  if (isEnding(decision)) return end(decision);
  return isKept ? { step: "run_tools", recovery: decision } : repeat(decision, run);
}

async function runTools(recovery: Transition | undefined, { run, turn }: Loop): Promise<State> {
  await turn.runTools();
  run.signal.throwIfAborted();
  if (run.view.openCalls.length > 0) return end({ status: "paused", reason: "approval_required" });
  return recovery ? repeat(recovery, run) : { step: "decide" };
}

async function decide({ run }: Loop): Promise<State> {
  const { view } = run;
  const text = view.run?.text ?? "";
  const decision = unfinishedWork(view) ?? (await abortable(run.deps.beforeStop({ text }, run), run.signal));
  if (decision && !isEnding(decision)) return repeat(decision, run);
  // Input can arrive while the handlers are consulted.
  if (awaitsReply(view) && (decision?.status ?? "completed") === "completed") {
    return repeat({ reason: "queued_input" }, run);
  }
  return end(decision ?? { status: "completed", reason: view.lastReply?.stopReason ?? "end_turn" });
}

/** Why the logged reply cannot be the last, if it cannot. */
function unfinishedWork(view: View): Transition | Ending | undefined {
  const reply = view.lastReply;
  if (!reply) return undefined;
  if (reply.message.content.some(isToolUse)) return { reason: "next_turn" };
  const { stopReason: reason, response } = reply;
  const goOn = (): Transition => ({ reason, append: [reminder("Your reply was cut off. Go on from where it ends.")] });
  switch (reason) {
    case "pause_turn":
    case "compaction":
    case "server_timeout":
      if (view.attempts(reason) >= MAX_PAUSES_IN_A_ROW) return { status: "limit_reached", reason };
      return reason === "server_timeout" && response.stop_details?.resumption?.type !== "available"
        ? goOn()
        : { reason };
    case "max_tokens":
    case "model_context_window_exceeded":
      // Recovery kept this reply, and the process died before it could log what follows.
      return goOn();
    default:
      return awaitsReply(view) ? { reason: "queued_input" } : undefined;
  }
}

function awaitsReply(view: View): boolean {
  for (const input of view.queuedInput.values()) if (input.needsReply) return true;
  // An empty reply is left out of history, so the message that it answered is still the last.
  return view.messages.at(-1)?.role === "user" && view.lastReply?.message.content.length !== 0;
}

async function repeat({ reason, append = [] }: Transition, run: RunScope): Promise<State> {
  // The log implies an ordinary next turn, so that one can wait for the request's own write.
  if (reason === "next_turn") run.stage(...append, { type: "continued", reason });
  else await run.append(...append, { type: "continued", reason });
  return { step: "prepare" };
}

function end(ending: Ending): State {
  return { step: "end", ending };
}

async function finish(ending: Ending, { params, run, turn }: Loop): Promise<State> {
  const abandoned: Failure = { kind: "aborted", message: `The run ended (${ending.reason}).` };
  try {
    await turn.discard(abandoned);
  } finally {
    await endRun(ending, run, params.resources !== undefined);
  }
  return { step: "done", ending };
}
