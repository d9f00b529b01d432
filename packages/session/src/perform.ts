import type { AgentEvent, JsonObject, Prompt, RunSummary, View } from "@halyard/core";
import { AgentError, entriesOf, hasUnfinishedRun, promptBlocks, summarize } from "@halyard/core";
import { type CompiledSchema, compileSchema, type Schema, schemaProblem } from "@halyard/tools";
import { withView } from "./access.js";
import { type Handle, notForChildren, sessionNotFound } from "./handle.js";
import { type RunOptions, setupIn } from "./options.js";
import { Place } from "./place.js";
import { enqueue, turnOf, withdraw } from "./queue.js";
import { firstQueued, lateSteer, lostPrompt, type PromptRequest, type RequestRecord, recordOf } from "./requests.js";
import { abortedWhileWaiting, pastResult } from "./result.js";
import type { RunStream } from "./run-stream.js";
import { leave } from "./tend.js";
import { unmark } from "./waiting-marks.js";
import type { Writer } from "./writer.js";

/** Where in the log to look for a request's run: it starts after one entry, and does not end before another. */
export interface Span {
  readonly afterSeq: number;
  readonly endSeq: number;
}

/** A call of `run`, `stream` or `start`, or without a prompt one of `resume`. */
export interface Call extends RunOptions<Schema | undefined> {
  readonly prompt?: Prompt;
  /** Told once the prompt is durable. */
  readonly onAccepted?: (span: Span) => void;
}

/** Sees one call through: it waits its turn, runs unless its request has run before, and gives the result. */
export async function perform<Result>(
  handle: Handle,
  stream: RunStream<Result>,
  call: Call,
  toResult: (summary: RunSummary) => Result,
): Promise<Result> {
  const content = "prompt" in call ? promptBlocks(call.prompt) : undefined;
  checkCall(call);
  const place = new Place(handle, stream);
  const stopFollowing = stream.follow(call.signal);
  try {
    if (call.outputSchema || content) handle.outputSchema = call.outputSchema;
    const schema = call.outputSchema && (await compileSchema(call.outputSchema));
    if (!content) return toResult(await resume(place, schema));
    const { child, options } = handle;
    const request: PromptRequest = {
      content,
      requestId: call.requestId,
      by: call.by,
      options: schema ? { ...child?.options, outputSchema: schema.jsonSchema as JsonObject } : child?.options,
      setup: child ? { ...setupIn(options), parentId: child.parentId } : setupIn(options),
    };
    const writer = await place.tryLease();
    const isFree = writer && !firstQueued(writer.view);
    return toResult(
      await (isFree ? send(place, writer, request, call, schema) : sendLater(place, request, call, schema)),
    );
  } finally {
    stopFollowing();
    await leave(place);
  }
}

function checkCall({ requestId, by, outputSchema }: Call): void {
  if (requestId !== undefined && (typeof requestId !== "string" || requestId === "")) {
    throw new AgentError("invalid_option", "`requestId` must be text that is not empty.");
  }
  if (by !== undefined && typeof by !== "string") throw new AgentError("invalid_option", "`by` must be text.");
  const problem = outputSchema && schemaProblem(outputSchema);
  if (problem) throw new AgentError("invalid_option", `\`outputSchema\` ${problem}.`);
}

function send(
  place: Place,
  writer: Writer,
  request: PromptRequest,
  call: Call,
  schema?: CompiledSchema,
): Promise<RunSummary> {
  begin(place, writer.view);
  const known = recordOf(writer.view, request.requestId);
  if (known) return repeat(place, known, call, schema);
  if (call.onAccepted) acceptWhenLogged(writer, call.onAccepted);
  return writer.run(place.stream, request, schema);
}

function begin(place: Place, view: View): void {
  checkRole(place.handle, view);
  place.isWaiting = false;
  place.markOrdered();
}

/** Run as a root, a child would have all of its agent's tools and none of its own limits. */
function checkRole({ session, child }: Handle, { setup }: View): void {
  if (setup?.parentId !== undefined && !child) throw notForChildren(session, setup.parentId);
}

function acceptWhenLogged({ log }: Writer, onAccepted: NonNullable<Call["onAccepted"]>): void {
  let startSeq = 0;
  const unsubscribe = log.subscribe((event) => {
    if (event.type === "run_started") startSeq = event.seq;
    if (event.type !== "message" || event.origin !== "user" || event.inputId !== undefined) return;
    unsubscribe();
    onAccepted({ afterSeq: startSeq - 1, endSeq: 0 });
  });
}

/** The session is busy: the prompt goes into its durable queue, and runs when those before it have. */
async function sendLater(place: Place, given: PromptRequest, call: Call, schema?: CompiledSchema): Promise<RunSummary> {
  const { handle, stream } = place;
  const requestId = given.requestId ?? handle.hub.config.newId();
  const request = { ...given, requestId };
  place.isWaiting = true;
  await place.inOrder();
  const { known, seq } = await withView(handle, (view) => {
    checkRole(handle, view);
    return { known: recordOf(view, requestId), seq: view.seq };
  });
  if (known?.end && !handle.child) {
    place.markOrdered();
    return repeat(place, known, call, schema);
  }
  if (!known) await enqueue(handle, request);
  place.markOrdered();
  call.onAccepted?.({ afterSeq: known ? known.startSeq - 1 : seq, endSeq: 0 });
  const writer = await turnOf(place, requestId).catch(unlessAborted(stream));
  if (writer) {
    // Another process may have run it before the mark was made.
    if (recordOf(writer.view, requestId)) await unmark(handle, requestId);
    return send(place, writer, request, call, schema);
  }
  // What `start` has acknowledged outlives this agent, and a repeat has no say over the first request.
  if (!known && (handle.hub.isOpen(handle.keyText) || !call.onAccepted)) await withdraw(handle, request);
  return abortedWhileWaiting(handle);
}

/** A request that was made before: its logged events again, and then its result or the rest of its run. */
async function repeat(
  place: Place,
  { startSeq, end }: RequestRecord,
  call: Call,
  schema?: CompiledSchema,
): Promise<RunSummary> {
  const { handle, writer } = place;
  // A child is asked again precisely in order to go on.
  const goesOn = !end || (end.summary.status === "paused" && handle.child !== undefined);
  const lastSeq = goesOn ? (writer?.view.seq ?? 0) : end.seq;
  call.onAccepted?.({ afterSeq: startSeq - 1, endSeq: goesOn ? lastSeq + 1 : lastSeq });
  if (!goesOn) await place.release();
  if (!handle.child) await place.stream.relay(entriesBetween(handle, startSeq, lastSeq));
  if (goesOn) return resume(place, schema);
  return pastResult({ ...end.summary, sessionId: handle.session.id }, schema);
}

async function* entriesBetween(handle: Handle, firstSeq: number, lastSeq: number): AsyncGenerator<AgentEvent, void> {
  for await (const entry of entriesOf(handle, firstSeq - 1)) {
    if (entry.seq > lastSeq) return;
    yield entry;
  }
}

async function resume(place: Place, given: CompiledSchema | undefined): Promise<RunSummary> {
  const { handle, stream } = place;
  place.markOrdered();
  const writer = (await place.tryLease()) ?? (await place.lease().catch(unlessAborted(stream)));
  if (!writer) return abortedWhileWaiting(handle);
  const { view } = writer;
  begin(place, view);
  if (!view.run) throw sessionNotFound(handle.session);

  const late = lateSteer(view);
  if (late) return writer.run(stream, late);

  const logged = view.run.started.options?.outputSchema as JsonObject | undefined;
  const schema = given ?? (logged && (await compileSchema(handle.outputSchema ?? logged)));
  const { ended } = view.run;
  if (!ended || hasUnfinishedRun(view)) return writer.run(stream, lostPrompt(view), schema);
  return pastResult(summarize(view, handle.session.id, ended), schema);
}

function unlessAborted({ signal }: RunStream<unknown>): (error: unknown) => undefined {
  return (error) => {
    if (!signal.aborted) throw error;
  };
}
