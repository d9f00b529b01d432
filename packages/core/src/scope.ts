import { Aborter, onAbort } from "./abort.js";
import { configOf } from "./config.js";
import type { QueryDeps } from "./deps.js";
import type { EntryDraft } from "./entries.js";
import { messageOf } from "./errors.js";
import { type AgentEvent, type LiveEvent, warning } from "./events.js";
import { collectAnswers, type Extension, type HandlerIndex, indexHandlers, sharedHandlers } from "./extension.js";
import type { RequestSettings } from "./model.js";
import type { Ending } from "./outcome.js";
import { load, observe } from "./points.js";
import type { Env } from "./process.js";
import { Resources } from "./resources.js";
import type { SessionLog } from "./session-log.js";
import type { SessionKey, Store } from "./store.js";
import type { View } from "./view.js";

export interface ScopeParams {
  readonly log: SessionLog;
  readonly settings: RequestSettings;
  readonly signal?: AbortSignal | undefined;
  readonly env?: Env | undefined;
  /** What the session holds between runs. Without it, resources last for this run. */
  readonly resources?: Resources | undefined;
  /** For this run only, after those of the deps. */
  readonly extensions?: readonly Extension[] | undefined;
  /** The run that started this one as its child. */
  readonly parent?: RunScope | undefined;
}

const TOO_LATE = "The run has ended, so nothing more can be logged for it.";

/** One run, as its handlers and tools see it. */
export class RunScope {
  readonly deps: QueryDeps;
  readonly handlers: HandlerIndex;
  readonly session: SessionKey;
  readonly store: Store;
  readonly view: View;
  /** The host's settings. `view.run.settings` holds what has overridden them. */
  readonly settings: RequestSettings;
  readonly resources: Resources;
  readonly parent: RunScope | undefined;
  readonly signal: AbortSignal;
  /** Set by `stop` and by the host's signal. */
  stoppedWith: Ending | undefined;
  /** Set as `run_ended` is appended, so that a step which was given up on cannot log anything after it. */
  hasEnded = false;

  readonly #log: SessionLog;
  readonly #hostEnv: Env;
  readonly #controller = new Aborter();
  readonly #cleanUps = new Set<() => void>();
  readonly #locals = new Map<unknown, unknown>();
  #isClosed = false;

  /** `query()` opens its own. Open one to consult handlers between runs, and close it afterwards. */
  constructor(params: ScopeParams, deps: QueryDeps) {
    this.deps = deps;
    this.handlers = indexHandlers(params.extensions ?? [], sharedHandlers(deps.extensions));
    this.#log = params.log;
    this.session = params.log.session;
    this.store = params.log.store;
    this.view = params.log.view;
    this.settings = params.settings;
    this.#hostEnv = params.env ?? {};
    this.resources = params.resources ?? new Resources();
    this.parent = params.parent;
    this.signal = this.#controller.signal;
    this.onClose(onAbort(params.signal, () => this.stop({ status: "aborted", reason: "aborted" })));
    const observers = this.handlers(observe);
    if (observers.length > 0) this.subscribe((event) => this.#tell(observers, event));
  }

  /** The run that the host started, from which this one descends. */
  get root(): RunScope {
    return this.parent?.root ?? this;
  }

  /** The model in force: the host's, unless the run has switched to another. */
  get model(): string {
    return this.view.run?.settings.model ?? this.settings.model;
  }

  /** For child processes: what configuration sets, under what the host has set. */
  get env(): Env {
    const weakestFirst = configOf(this).reverse();
    return Object.assign({}, ...weakestFirst.map(({ env }) => env), this.#hostEnv);
  }

  /** Consults the `load` handlers. `query()` does this itself. */
  async load(): Promise<void> {
    await collectAnswers(this.handlers(load), this);
  }

  /** Resolves when the entries are durable. Work that outlives the run cannot append. */
  append(...drafts: readonly EntryDraft[]): Promise<void> {
    return this.hasEnded ? Promise.reject(new Error(TOO_LATE)) : this.#log.append(...drafts);
  }

  /** Like `append`, but the entries share the write of the next one. For those that a resumed run would make again. */
  stage(...drafts: readonly EntryDraft[]): void {
    if (this.hasEnded) throw new Error(TOO_LATE);
    this.#log.stage(...drafts);
  }

  emit(event: LiveEvent): void {
    if (!this.#isClosed) this.#log.emit(event);
  }

  /** Listens until the run ends, or the returned function is called. */
  subscribe(listener: (event: AgentEvent) => void): () => void {
    const unsubscribe = this.#log.subscribe(listener);
    this.onClose(unsubscribe);
    return () => {
      this.#cleanUps.delete(unsubscribe);
      unsubscribe();
    };
  }

  /** A value that lasts while this run is in this process, created on first use of `key`. */
  local<Value>(key: unknown, create: (run: RunScope) => Value): Value {
    if (!this.#locals.has(key)) this.#locals.set(key, create(this));
    return this.#locals.get(key) as Value;
  }

  /** Ends the run from anywhere: aborts `signal`, and reports `ending`. The first call wins. */
  stop(ending: Ending): void {
    this.stoppedWith ??= ending;
    this.#controller.abort();
  }

  onClose(cleanUp: () => void): void {
    if (this.#isClosed) cleanUp();
    else this.#cleanUps.add(cleanUp);
  }

  close(): void {
    this.hasEnded = true;
    this.#isClosed = true;
    for (const cleanUp of this.#cleanUps) cleanUp();
    this.#cleanUps.clear();
  }

  #tell(observers: readonly ((event: AgentEvent, run: RunScope) => void)[], event: AgentEvent): void {
    for (let at = 0; at < observers.length; at++) {
      try {
        observers[at]?.(event, this);
      } catch (error) {
        if (event.type === "warning") continue;
        this.emit(warning("listener_failed", `A listener threw on ${event.type}: ${messageOf(error)}`));
      }
    }
  }
}
