import { AgentError, type AgentEvent } from "@halyard/core";
import type { LatestRun, Session } from "@halyard/session";
import type { ChatRequest } from "./request.js";
import { toUIMessageStreamResponse, type UIStreamOptions } from "./response.js";

export interface ChatResponseOptions extends Omit<UIStreamOptions, "after"> {
  /** Who is asking or answering, for the audit. */
  readonly by?: string | undefined;
}

/** Answers `useChat`'s POST: starts a run, or records answers and resumes one. The run outlives the connection. */
export async function chatResponse(
  session: Session,
  request: ChatRequest,
  { by, ...options }: ChatResponseOptions = {},
): Promise<Response> {
  if (request.type === "prompt") {
    const run = await session.start(request.prompt, { requestId: request.requestId, by });
    return toUIMessageStreamResponse(run.events(), options);
  }
  for (const { approvalId, answer } of request.answers) await session.respond(approvalId, { ...answer, by });
  const run = await findRun(session, request.runId);
  if (!run) throw new AgentError("invalid_prompt", `Session ${session.id} has no run ${request.runId}.`);
  const events = follow(session, run, { resumes: run.status === "paused" });
  return toUIMessageStreamResponse(events, { ...options, after: request.after });
}

/**
 * Answers the GET of `useChat`'s `resume`: the latest run from its start. One that has ended is sent too,
 * since it may have ended after the page got its messages.
 */
export async function resumeChatResponse(
  session: Session,
  options: Omit<UIStreamOptions, "after"> = {},
): Promise<Response> {
  const run = await session.latestRun();
  if (!run) return new Response(null, { status: 204 });
  // A process can die between recording the answers and acting on them.
  const resumes = run.status === "paused" && (await session.approvals()).length === 0;
  return toUIMessageStreamResponse(follow(session, run, { resumes }), options);
}

/** Mostly it is the latest. A page that has fallen behind can name an earlier one, which is over. */
async function findRun(session: Session, runId: string): Promise<LatestRun | undefined> {
  const latest = await session.latestRun();
  if (!latest || latest.runId === runId) return latest;
  let startSeq = 0;
  for await (const event of session.events({ follow: false })) {
    if (event.type === "run_started" && event.runId === runId) startSeq = event.seq;
    if (event.type !== "run_ended" || event.runId !== runId || event.status === "paused") continue;
    return { runId, status: event.status, startSeq, lastSeq: event.seq };
  }
  return undefined;
}

/** A run's events from its start, until it next stands still. */
function follow(session: Session, run: LatestRun, { resumes }: { resumes: boolean }): AsyncIterable<AgentEvent> {
  const events = session.events({ after: run.startSeq - 1 });
  const earliestEndSeq = resumes ? run.lastSeq + 1 : run.lastSeq;
  let failure: { readonly error: unknown } | undefined;
  if (resumes) {
    session.resume().catch((error: unknown) => {
      // A run that failed says so in the log. Any other error would leave its follower waiting.
      if (error instanceof AgentError && error.result && !["lease_lost", "store_failed"].includes(error.code)) return;
      failure = { error };
      return events.return?.();
    });
  }

  async function* read(): AsyncGenerator<AgentEvent> {
    let isJoiningLate = true;
    for await (const event of events) {
      if (event.type === "request_started") isJoiningLate = event.seq <= run.lastSeq;
      // The start of a reply that is under way was missed, so it is shown once it is whole.
      if (isJoiningLate && (event.type === "text_delta" || event.type === "thinking_delta")) continue;
      yield event;
      if (event.type === "run_ended" && event.seq >= earliestEndSeq) return;
    }
    if (failure) throw failure.error;
  }
  const reader = read();
  // A generator's own `return` would wait for the next event.
  const leave = async (): Promise<IteratorResult<AgentEvent>> => (await events.return?.()) ?? reader.return(undefined);
  return { [Symbol.asyncIterator]: () => ({ next: () => reader.next(), return: leave }) };
}
