import type {
  EntryDraft,
  Extension,
  InputBlock,
  InputQueued,
  Json,
  JsonObject,
  LogEntry,
  Projection,
  RunSummary,
  SessionSetup,
  View,
} from "@halyard/core";
import { hasUnfinishedRun, summarize } from "@halyard/core";

/** All that a run needs of whoever asked for it, so that any process can run it. */
export interface PromptRequest {
  readonly content: readonly InputBlock[];
  readonly requestId?: string | undefined;
  readonly by?: string | undefined;
  readonly options?: JsonObject | undefined;
  readonly setup?: Partial<SessionSetup> | undefined;
}

/** It names its target, so that a late one cannot stop the next run. */
export type AbortRequest = { readonly runId?: string; readonly requestId?: string; readonly by?: string | undefined };

/** Where the run of a request id lies in the log. */
export interface RequestRecord {
  readonly startSeq: number;
  /** How it last ended or paused. Missing while it runs, and after a crash. */
  readonly end?: { readonly seq: number; readonly summary: RunSummary };
}

interface Requests {
  readonly records: Map<string, RequestRecord>;
  /** Prompts that were sent while the session was busy, until they are logged as messages. */
  readonly queue: Map<string, PromptRequest>;
  startSeq: number;
  abortedRunId?: string | undefined;
  /** After an abort, steers wait for the next prompt. */
  areSteersHeld: boolean;
}

export const note = (name: string, data: object): EntryDraft => ({ type: "noted", name, data: data as Json });
export const promptQueued = (request: PromptRequest): EntryDraft => note("prompt_queued", request);
export const abortRequested = (request: AbortRequest): EntryDraft => note("abort_requested", request);

const projection: Projection<Requests> = {
  initial: () => ({ records: new Map(), queue: new Map(), startSeq: 0, areSteersHeld: false }),
  fold(state, entry, view) {
    switch (entry.type) {
      case "noted":
        return foldNote(state, entry, view);
      case "input_queued":
        if (entry.origin === "user") state.areSteersHeld = false;
        break;
      case "run_started":
        state.startSeq = entry.seq;
        break;
      case "message":
      case "run_resumed":
        if (view.run?.hasPrompt) record(state, view);
        break;
      case "run_ended":
        state.areSteersHeld = entry.status === "aborted";
        // A run that died before its prompt was logged has not used up its id.
        if (view.run?.hasPrompt || entry.status !== "aborted" || entry.reason === "aborted") record(state, view, entry);
        break;
      default:
    }
    return state;
  },
};

function record(state: Requests, view: View, ended?: LogEntry & { type: "run_ended" }): void {
  const requestId = view.run?.started.requestId;
  if (requestId === undefined) return;
  const end = ended && { seq: ended.seq, summary: summarize(view, "", ended) };
  state.records.set(requestId, { startSeq: state.startSeq, ...(end && { end }) });
  state.queue.delete(requestId);
}

function foldNote(state: Requests, { name, data }: LogEntry & { type: "noted" }, view: View): Requests {
  // What was asked of the original is not asked of its fork.
  if (name === "forked") return { ...projection.initial(), areSteersHeld: true };
  if (name === "prompt_queued") {
    const request = data as unknown as PromptRequest & { requestId: string };
    const isRepeat = state.records.has(request.requestId) || state.queue.has(request.requestId);
    if (!isRepeat) state.queue.set(request.requestId, request);
  } else if (name === "abort_requested") {
    const { runId, requestId } = data as AbortRequest;
    const current = view.run?.started;
    if (requestId !== undefined) state.queue.delete(requestId);
    const isCurrent = requestId === undefined ? runId === current?.runId : requestId === current?.requestId;
    if (isCurrent) state.abortedRunId = current?.runId;
  }
  return state;
}

/** Every view that this package folds has it. */
export const requestTracking: Extension = { name: "requests", handlers: [], projections: [projection] };

export function recordOf(view: View, requestId: string | undefined): RequestRecord | undefined {
  return requestId === undefined ? undefined : view.state(projection).records.get(requestId);
}

export function firstQueued(view: View): PromptRequest | undefined {
  return view.state(projection).queue.values().next().value;
}

export function isAbortRequested(view: View): boolean {
  return hasUnfinishedRun(view) && view.state(projection).abortedRunId === view.run?.started.runId;
}

/** The queued prompt whose run died before logging it. */
export function lostPrompt(view: View): PromptRequest | undefined {
  const requestId = hasUnfinishedRun(view) ? view.run?.started.requestId : undefined;
  return requestId === undefined ? undefined : view.state(projection).queue.get(requestId);
}

/** A steer that no run is left to deliver, as the prompt of a new one. */
export function lateSteer(view: View): PromptRequest | undefined {
  if (!view.run || hasUnfinishedRun(view) || view.state(projection).areSteersHeld) return undefined;
  const isUntried = ({ origin, inputId }: InputQueued): boolean => origin === "user" && !recordOf(view, inputId);
  const steer = [...view.queuedInput.values()].find(isUntried);
  return steer && { content: steer.content, requestId: steer.inputId, by: steer.by };
}
