import type { ConfigLayer, Env, RunSummary, SessionKey, SessionPage, SessionQuery, Store } from "@halyard/core";
import {
  AgentError,
  configLayers,
  memoryStore,
  on,
  Resources,
  RunScope,
  readView,
  SessionLog,
  sessionDeleted,
  sessionKeyText,
  sharedHandlers,
} from "@halyard/core";
import { type ChildRun, runChild } from "./child.js";
import { Feeds } from "./feed.js";
import type { ChildParams, Handle } from "./handle.js";
import { type HubConfig, mergedSetup, type SessionOptions, setupIn } from "./options.js";
import type { Place } from "./place.js";
import { type Recovered, type RecoverOptions, recover } from "./recover.js";
import { Session } from "./session.js";
import { ViewCache } from "./view-cache.js";
import { drainInbox, type Writer } from "./writer.js";

interface ScopeOptions {
  readonly env?: Env | undefined;
  readonly layers?: Iterable<ConfigLayer> | undefined;
  readonly signal?: AbortSignal | undefined;
}

/** The sessions of one agent, and what they hold in this process. Its maps are by `sessionKeyText`. */
export class SessionHub {
  readonly config: HubConfig;
  readonly store: Store;
  /** Whether anyone but this hub can reach the store. If not, there is nothing to watch for. */
  readonly isShared: boolean;
  readonly writers = new Map<string, Writer>();
  readonly views = new ViewCache();
  readonly feeds = new Feeds();
  readonly #lines = new Map<string, Place[]>();
  readonly #resources = new Map<string, Resources>();
  /** Sessions without a name, which last only while their `Session` is referenced. */
  readonly #unnamed = new Set<string>();
  readonly #collected = new FinalizationRegistry<SessionKey>((key) => void this.#forget(key).catch(() => {}));
  readonly #beingDeleted = new Set<string>();
  #isClosed = false;

  constructor(config: HubConfig) {
    this.config = config;
    this.store = config.store ?? memoryStore();
    this.isShared = config.store !== undefined;
  }

  session(options: SessionOptions = {}, { isOneShot = false } = {}): Session {
    const handle = this.handle(options, { isOneShot });
    const session = new Session(handle);
    if (options.id === undefined) {
      this.#unnamed.add(handle.keyText);
      this.#collected.register(session, handle.session);
    } else {
      this.keep(handle.session);
    }
    return session;
  }

  /** The session of an `agent.run`. A request id names it, so that a repeat finds it from any process. */
  oneShot(requestId: string | undefined): Session {
    return this.session(requestId === undefined ? {} : { id: `request:${requestId}` }, { isOneShot: true });
  }

  handle(
    options: SessionOptions,
    { isOneShot = false, child }: { isOneShot?: boolean; child?: ChildParams } = {},
  ): Handle {
    const session = { tenant: options.tenant ?? "", id: options.id ?? this.config.newId() };
    const keyText = sessionKeyText(session);
    return { hub: this, store: this.store, session, keyText, options, isOneShot, child, layers: new Set() };
  }

  runChild(run: ChildRun): Promise<RunSummary> {
    return runChild(this, run);
  }

  recover(options: RecoverOptions = {}): Promise<Recovered[]> {
    return recover(this, options);
  }

  /** The session is now known by its id, so it outlives its `Session`. */
  keep(key: SessionKey): void {
    this.#unnamed.delete(sessionKeyText(key));
  }

  /** Whether new work may be started on the session. */
  isOpen(keyText: string): boolean {
    return !this.#isClosed && !this.#beingDeleted.has(keyText);
  }

  checkOpen(): void {
    if (this.#isClosed) throw new AgentError("agent_closed", "This agent is closed. Create another one.");
  }

  lineOf(keyText: string): Place[] {
    const line = this.#lines.get(keyText) ?? [];
    this.#lines.set(keyText, line);
    return line;
  }

  firstInLine(keyText: string): Place | undefined {
    return this.#lines.get(keyText)?.[0];
  }

  endLine(keyText: string): void {
    this.#lines.delete(keyText);
    if (this.#resources.get(keyText)?.isEmpty) this.#resources.delete(keyText);
  }

  resourcesOf(key: SessionKey): Resources {
    const resources = this.#resources.get(sessionKeyText(key)) ?? new Resources();
    this.#resources.set(sessionKeyText(key), resources);
    return resources;
  }

  /**
   * Consults handlers about a session as it stands, or as it would start, without its lease. Nothing
   * that they append is stored.
   */
  async rehearse<Result>(
    options: SessionOptions,
    work: (run: RunScope) => Promise<Result>,
    layers?: Iterable<ConfigLayer>,
  ): Promise<Result> {
    const deps = await this.config.deps();
    const source = this.handle(options);
    const view = await readView(source, deps.extensions);
    const log = new SessionLog(source, view, { append: async () => {}, release: async () => {} }, deps.clock);
    await log.append({
      type: "session_configured",
      setup: mergedSetup(this.config.cwd, view.setup, setupIn(options)),
    });
    await drainInbox(log);
    return this.withScope(log, { env: options.env, layers }, work);
  }

  /** A loaded scope on `log` that is no run, for as long as `work` takes. */
  async withScope<Result>(
    log: SessionLog,
    { env, layers = [], signal }: ScopeOptions,
    work: (run: RunScope) => Promise<Result>,
  ): Promise<Result> {
    const { config } = this;
    const extensions = [{ name: "session", handlers: [on(configLayers, () => [...layers])] }];
    const params = { log, settings: config.settings, env: { ...config.env, ...env }, signal, extensions };
    const run = new RunScope(params, await config.deps());
    try {
      await run.load();
      return await work(run);
    } finally {
      run.close();
      await run.resources.dispose();
    }
  }

  list(query: Partial<SessionQuery> = {}): Promise<SessionPage> {
    return this.store.list({ ...query, tenant: query.tenant ?? "" });
  }

  async delete(key: SessionKey): Promise<void> {
    const keyText = sessionKeyText(key);
    this.#beingDeleted.add(keyText);
    try {
      await abortAll(this.#lines.get(keyText) ?? []);
      await this.#release(keyText);
      await this.store.delete(key);
      const { extensions } = await this.config.deps();
      for (const forget of sharedHandlers(extensions)(sessionDeleted)) await forget(key, this.store);
      this.feeds.finish(keyText);
    } finally {
      this.#beingDeleted.delete(keyText);
    }
  }

  async close(): Promise<void> {
    this.#isClosed = true;
    await abortAll([...this.#lines.values()].flat());
    await Promise.all([...this.#resources.keys()].map((keyText) => this.#release(keyText)));
    this.feeds.finish();
    this.views.clear();
  }

  async #release(keyText: string): Promise<void> {
    const resources = this.#resources.get(keyText);
    this.#resources.delete(keyText);
    this.views.drop(keyText);
    await resources?.dispose();
  }

  async #forget(key: SessionKey): Promise<void> {
    const keyText = sessionKeyText(key);
    if (this.#unnamed.delete(keyText)) await (this.isShared ? this.#release(keyText) : this.delete(key));
  }
}

async function abortAll(places: readonly Place[]): Promise<void> {
  await Promise.all(places.map(({ stream }) => stream.abort()));
}
