import {
  AgentError,
  beforeRun,
  beforeStop,
  configLayers,
  type EntryDraft,
  type Extension,
  type JsonSchema,
  logUnder,
  messageOf,
  on,
  prepare,
  type QueryDeps,
  query,
  type RunScope,
  type RunSummary,
  type SessionLog,
  type View,
} from "@halyard/core";
import { beforeTool, type CompiledSchema, compileSchema, structuredOutput } from "@halyard/tools";
import { settleApprovals } from "./approvals.js";
import type { Handle } from "./handle.js";
import { mergedSetup, setupIn } from "./options.js";
import { isAbortRequested, type PromptRequest, requestTracking } from "./requests.js";
import type { RunStream } from "./run-stream.js";
import { unmarkAsRun } from "./waiting-marks.js";

/** Logs what others have posted since the last time. */
export async function drainInbox(log: SessionLog): Promise<void> {
  const after = log.view.inboxSeq;
  const items = await log.store.inbox(log.session, after).catch((cause: unknown) => {
    throw new AgentError("store_failed", `The store could not read the inbox: ${messageOf(cause)}`, { cause });
  });
  // Another drain may have got ahead while this one was reading.
  const drafts = items
    .map(({ entry }, at) => ({ ...entry, inboxSeq: after + at + 1 }))
    .slice(log.view.inboxSeq - after);
  if (drafts.length > 0) await log.append(...drafts);
}

/** The session's lease in this process: it runs the loop, and takes in what is posted meanwhile. */
export class Writer {
  readonly log: SessionLog;
  readonly view: View;
  /** The live run, once it has loaded. */
  scope: RunScope | undefined;
  readonly #handle: Handle;
  readonly #deps: QueryDeps;
  readonly #unmark: (() => Promise<unknown>) | undefined;
  #running: RunStream<unknown> | undefined;
  #stopWatching: (() => void) | undefined;
  readonly #drains = new Set<Promise<unknown>>();
  #isClosed = false;

  constructor(handle: Handle, log: SessionLog, deps: QueryDeps) {
    this.#handle = handle;
    this.#deps = deps;
    this.log = log;
    this.view = log.view;
    this.#unmark = handle.hub.isShared ? unmarkAsRun(handle, log) : undefined;
  }

  /** `undefined` while somebody else holds the lease. */
  static async open(handle: Handle): Promise<Writer | undefined> {
    const { hub, store, session } = handle;
    const deps = await hub.config.deps();
    let writer: Writer | undefined;
    const lease = await store.acquire(session, (error) => writer?.lose(error));
    if (!lease) return undefined;
    const view = await hub.views.take(handle).catch(() => undefined);
    const extensions = [...deps.extensions, requestTracking];
    const log = await logUnder(lease, { store, session, view }, { clock: deps.clock, extensions });
    writer = new Writer(handle, log, deps);
    hub.writers.set(handle.keyText, writer);
    hub.feeds.connect(handle.keyText, log);
    try {
      await drainInbox(log);
      return writer;
    } catch (error) {
      await writer.close();
      throw error;
    }
  }

  async drain(): Promise<undefined> {
    if (this.#isClosed) return;
    const draining = drainInbox(this.log);
    this.#drains.add(draining);
    await draining.finally(() => this.#drains.delete(draining));
    if (this.#running && this.scope && isAbortRequested(this.view)) void this.#running.abort();
  }

  /** Logs one entry now, unless the lease is on its way back. */
  record(entry: EntryDraft): void {
    // The run hears of a failed write at its own next append.
    if (!this.#isClosed) this.log.append(entry).catch(() => {});
  }

  /** Starts a run for `request`, or without one goes on with the unfinished run. */
  async run(stream: RunStream<unknown>, request?: PromptRequest, ownSchema?: CompiledSchema): Promise<RunSummary> {
    const { hub, session, options, child, isOneShot } = this.#handle;
    const { config } = hub;
    const logged = (request ?? this.view.run?.started)?.options?.outputSchema as JsonSchema | undefined;
    const schema = ownSchema ?? (logged && (await compileSchema(logged)));
    this.#running = stream;
    if (this.view.openCalls.length > 0) await this.#settleApprovals(request !== undefined);
    if (!request && isAbortRequested(this.view)) void stream.abort();
    if (hub.isShared && !this.#stopWatching) await this.#watchInbox();
    try {
      const events = query(
        {
          log: this.log,
          prompt: request?.content,
          requestId: request?.requestId,
          by: request?.by,
          options: request?.options,
          signal: stream.signal,
          parent: child?.parent,
          settings: child?.settings ?? config.settings,
          maxTurns: child ? child.maxTurns : config.maxTurns,
          setup: mergedSetup(config.cwd, this.view.setup, request?.setup ?? setupIn(options)),
          env: { ...config.env, ...options.env },
          resources: isOneShot ? undefined : hub.resourcesOf(session),
          extensions: [...(child?.extensions ?? []), this.#extension(), ...(schema ? [structuredOutput(schema)] : [])],
        },
        this.#deps,
      );
      const summary = await stream.relay(events);
      if (summary.status === "paused") hub.keep(session);
      return summary;
    } finally {
      this.#running = undefined;
      this.scope = undefined;
    }
  }

  /** Another writer has taken over, or the session was deleted. */
  lose(error: AgentError): void {
    this.log.fail(error);
    this.scope?.stop({ status: "failed", reason: error.code, message: error.message });
  }

  async close(): Promise<void> {
    const { hub, keyText } = this.#handle;
    this.#isClosed = true;
    this.#stopWatching?.();
    if (this.#drains.size > 0) await Promise.allSettled(this.#drains);
    hub.writers.delete(keyText);
    await this.log.close();
    if (!this.log.hasFailed) hub.views.keep(this.#handle, this.view);
    if (this.#unmark) await this.#unmark();
  }

  /** Answers the approvals that have expired, and all of them if their run is over. */
  async #settleApprovals(isSuperseded: boolean): Promise<void> {
    const aborted = isAbortRequested(this.view) ? "The run was aborted." : undefined;
    const refusal = isSuperseded ? "A new message replaced the request." : aborted;
    await settleApprovals(this.#handle, this.view, this.#deps.clock.now(), refusal);
    await this.drain();
  }

  #begin(run: RunScope): undefined {
    this.scope = run;
    for (const repair of this.log.takeWarnings()) run.emit(repair);
    if (isAbortRequested(this.view)) void this.#running?.abort();
  }

  async #watchInbox(): Promise<void> {
    const { store, session } = this.#handle;
    // A drain that fails here is tried again before the next request, where its failure ends the run.
    const onPost = (): void => void this.drain().catch(() => {});
    this.#stopWatching = await store.watch(session, onPost, { onlyPosts: true });
  }

  #extension(): Extension {
    const { hub, layers } = this.#handle;
    const handlers = [on(configLayers, () => [...layers]), on(beforeRun, (_, run) => this.#begin(run))];
    // A notification takes time, and what was acknowledged must hold for the very next request or call.
    const drain = (): Promise<undefined> => this.drain();
    if (hub.isShared) handlers.push(on(prepare, drain), on(beforeTool, drain), on(beforeStop, drain));
    return { name: "session", handlers };
  }
}
