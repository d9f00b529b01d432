import type { Env, QueryDeps, RequestSettings, SessionKey, SessionPage, SessionQuery, Store } from "@halyard/core";
import { AgentError, memoryStore, Resources, RunScope, readView, SessionLog, sessionKeyText } from "@halyard/core";
import type { ToolRegistry } from "@halyard/tools";
import { drainInbox } from "./inbox.js";
import type { RunStream } from "./run-stream.js";
import { Session, type SessionOptions } from "./session.js";

export interface HubConfig {
  /** Called at each run, so that what it loads is paid for only then. */
  readonly deps: () => Promise<QueryDeps>;
  readonly tools: ToolRegistry;
  readonly newId: () => string;
  readonly settings: RequestSettings;
  readonly maxTurns?: number | undefined;
  /** Without one, sessions are kept in memory. */
  readonly store?: Store | undefined;
  readonly cwd: string;
  readonly env?: Env | undefined;
}

/** The sessions of one agent, and what they hold in this process. */
export class SessionHub {
  readonly config: HubConfig;
  readonly store: Store;
  readonly #runs = new Map<string, Set<RunStream<unknown>>>();
  readonly #resources = new Map<string, Resources>();
  /** Sessions without a name, which last only while their `Session` is referenced. */
  readonly #unnamed = new Set<string>();
  readonly #collected = new FinalizationRegistry<SessionKey>((key) => void this.#forget(key).catch(() => {}));
  #isClosed = false;

  constructor(config: HubConfig) {
    this.config = config;
    this.store = config.store ?? memoryStore();
  }

  session(options: SessionOptions = {}, { isOneShot = false } = {}): Session {
    const key = { tenant: options.tenant ?? "", id: options.id ?? this.config.newId() };
    const session = new Session(this, key, options, isOneShot);
    if (options.id === undefined) {
      this.#unnamed.add(sessionKeyText(key));
      this.#collected.register(session, key);
    } else {
      this.keep(key);
    }
    return session;
  }

  /** The session of an `agent.run`. A request id names it, so that a repeat finds it from any process. */
  oneShot(requestId: string | undefined): Session {
    return this.session(requestId === undefined ? {} : { id: `request:${requestId}` }, { isOneShot: true });
  }

  /** The session is now known by its id, so it outlives its `Session`. */
  keep(key: SessionKey): void {
    this.#unnamed.delete(sessionKeyText(key));
  }

  /** Counts a run as live until the returned function is called. Throws once the agent is closed. */
  track(key: SessionKey, run: RunStream<unknown>): () => void {
    if (this.#isClosed) throw new AgentError("agent_closed", "This agent is closed. Create another one.");
    const keyText = sessionKeyText(key);
    const runs = this.#runs.get(keyText) ?? new Set();
    this.#runs.set(keyText, runs.add(run));
    return () => {
      runs.delete(run);
      if (runs.size > 0) return;
      this.#runs.delete(keyText);
      if (this.#resources.get(keyText)?.isEmpty) this.#resources.delete(keyText);
    };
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
  async rehearse<Result>(options: SessionOptions, work: (run: RunScope) => Promise<Result>): Promise<Result> {
    const deps = await this.config.deps();
    const source = {
      store: this.store,
      session: { tenant: options.tenant ?? "", id: options.id ?? this.config.newId() },
    };
    const view = await readView(source, deps.extensions);
    const log = new SessionLog(source, view, { append: async () => {}, release: async () => {} }, deps.clock);
    const { cwd, context, permissions } = options;
    const given = JSON.parse(JSON.stringify({ cwd, context, permissions }));
    await log.append({ type: "session_configured", setup: { cwd: this.config.cwd, ...view.setup, ...given } });
    await drainInbox(log);
    return this.withScope(log, options, work);
  }

  /** A loaded scope on `log` that is no run, for as long as `work` takes. */
  async withScope<Result>(
    log: SessionLog,
    options: SessionOptions,
    work: (run: RunScope) => Promise<Result>,
  ): Promise<Result> {
    const { settings, env, deps } = this.config;
    const run = new RunScope({ log, settings, env: { ...env, ...options.env } }, await deps());
    try {
      await run.load();
      return await work(run);
    } finally {
      run.close();
      await run.resources.dispose();
    }
  }

  async abort(key: SessionKey): Promise<void> {
    await Promise.all([...(this.#runs.get(sessionKeyText(key)) ?? [])].map((run) => run.abort()));
  }

  list(query: Partial<SessionQuery> = {}): Promise<SessionPage> {
    return this.store.list({ ...query, tenant: query.tenant ?? "" });
  }

  async delete(key: SessionKey): Promise<void> {
    await this.abort(key);
    await this.#release(key);
    await this.store.delete(key);
  }

  async close(): Promise<void> {
    this.#isClosed = true;
    await Promise.all([...this.#runs.values()].flatMap((runs) => [...runs].map((run) => run.abort())));
    await Promise.all([...this.#resources.values()].map((resources) => resources.dispose()));
    this.#resources.clear();
  }

  async #release(key: SessionKey): Promise<void> {
    const resources = this.#resources.get(sessionKeyText(key));
    this.#resources.delete(sessionKeyText(key));
    await resources?.dispose();
  }

  async #forget(key: SessionKey): Promise<void> {
    if (!this.#unnamed.delete(sessionKeyText(key))) return;
    await (this.config.store ? this.#release(key) : this.delete(key));
  }
}
