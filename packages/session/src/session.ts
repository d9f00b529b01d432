import type {
  AgentEvent,
  Approval,
  ApprovalAnswer,
  Env,
  Json,
  JsonObject,
  JsonSchema,
  Message,
  PermissionRules,
  Prompt,
  QueryDeps,
  RunSummary,
  SessionKey,
  SessionLog,
  View,
} from "@halyard/core";
import {
  AgentError,
  type ConfigLayer,
  type ContextUsage,
  compactOnDemand,
  configLayers,
  copyJson,
  firstAnswer,
  hasUnfinishedRun,
  measureContext,
  on,
  openLog,
  PERMISSION_MODE_STATE_KEY,
  PERMISSION_MODES,
  type PermissionMode,
  promptBlocks,
  query,
  type RunScope,
  readView,
  summarize,
} from "@halyard/core";
import {
  type CompiledSchema,
  compileSchema,
  type Infer,
  type Schema,
  schemaProblem,
  structuredOutput,
} from "@halyard/tools";
import { pendingApprovals, type RespondOutcome, respondTo } from "./approvals.js";
import type { SessionHub } from "./hub.js";
import { drainInbox } from "./inbox.js";
import { type RunResult, withSession } from "./result.js";
import { RunStream } from "./run-stream.js";

export interface SessionOptions {
  /** A known id continues that session. */
  readonly id?: string | undefined;
  readonly tenant?: string | undefined;
  /** JSON for the session's tools. It is logged, like `cwd` and `permissions`. */
  readonly context?: unknown;
  readonly cwd?: string | undefined;
  /** Never logged: give it again when you resume in another process. */
  readonly env?: Env | undefined;
  readonly permissions?: PermissionRules | undefined;
}

export interface RunOptions<S extends Schema | undefined = undefined> {
  readonly signal?: AbortSignal | undefined;
  /** The final answer is validated against it, and returned as `output`. */
  readonly outputSchema?: S;
  readonly requestId?: string | undefined;
  /** Who is asking, for the log. */
  readonly by?: string | undefined;
}

export type OutputOf<S> = S extends undefined ? undefined : Infer<S>;

/** One conversation. Each run takes the session's lease, and gives it back when it ends or pauses. */
export class Session {
  readonly id: string;
  readonly tenant: string;
  readonly #hub: SessionHub;
  readonly #key: SessionKey;
  readonly #options: SessionOptions;
  readonly #isOneShot: boolean;
  /** Kept between runs, so that a run reads only what is new. */
  #view: View | undefined;
  readonly #layers = new Set<ConfigLayer>();
  #outputSchema: Schema | undefined;

  constructor(hub: SessionHub, key: SessionKey, options: SessionOptions, isOneShot: boolean) {
    this.id = key.id;
    this.tenant = key.tenant;
    this.#hub = hub;
    this.#key = key;
    this.#options = options;
    this.#isOneShot = isOneShot;
  }

  run<const S extends Schema | undefined = undefined>(
    prompt: Prompt,
    options?: RunOptions<S>,
  ): Promise<RunResult<OutputOf<S>>> {
    return this.stream(prompt, options).result();
  }

  stream<const S extends Schema | undefined = undefined>(
    prompt: Prompt,
    options: RunOptions<S> = {},
  ): RunStream<RunResult<OutputOf<S>>> {
    return new RunStream((stream) => this.#drive(stream, { ...options, prompt }));
  }

  /** Goes on after an approval or a crash. With nothing left to do, it gives the last run's result. */
  resume<const S extends Schema | undefined = undefined>(options: RunOptions<S> = {}): Promise<RunResult<OutputOf<S>>> {
    return new RunStream<RunResult<OutputOf<S>>>((stream) => this.#drive(stream, options)).result();
  }

  abort(): Promise<void> {
    return this.#hub.abort(this.#key);
  }

  async approvals(): Promise<Approval[]> {
    return copyJson(await pendingApprovals(await this.#read()));
  }

  /** Records an answer. Call `resume` to act on it. */
  async respond(approvalId: string, answer: ApprovalAnswer): Promise<RespondOutcome> {
    const source = await this.#read();
    if (source.view.seq === 0) throw this.#notFound();
    return respondTo(source, approvalId, answer);
  }

  /** The conversation as the model sees it. */
  async messages(): Promise<Message[]> {
    return structuredClone([...(await this.#read()).view.messages]);
  }

  /** Summarises the conversation now. `instructions` say what the summary should keep. */
  compact(instructions?: string): Promise<{ tokensBefore: number; tokensAfter: number }> {
    return this.#betweenRuns(async (run) => {
      const outcome = await firstAnswer(run.handlers(compactOnDemand), { instructions }, run);
      if (outcome) return outcome;
      throw new AgentError("invalid_option", "This agent has no compaction. Remove `compaction: false`.");
    });
  }

  /** What fills the context window. */
  contextUsage(): Promise<ContextUsage> {
    return this.#hub.rehearse({ ...this.#options, id: this.id }, async (run) => {
      const usage = await firstAnswer(run.handlers(measureContext), run);
      if (usage) return usage;
      throw new AgentError("invalid_option", "No extension of this agent measures the context.");
    });
  }

  /** Takes effect from the next call on. */
  async setPermissionMode(mode: PermissionMode): Promise<void> {
    if (!PERMISSION_MODES.includes(mode)) {
      throw new AgentError("invalid_option", `The permission mode must be one of ${PERMISSION_MODES.join(", ")}.`);
    }
    const entry = { type: "state_changed", state: { [PERMISSION_MODE_STATE_KEY]: mode } } as const;
    await this.#hub.store.post(this.#key, { id: this.#hub.config.newId(), entry });
  }

  /** Adds hooks, shaped like the `hooks` option, to this object's runs. Returns a function that removes them. */
  addHooks(hooks: NonNullable<ConfigLayer["hooks"]>): () => void {
    const layer: ConfigLayer = { source: "session", hooks };
    this.#layers.add(layer);
    return () => void this.#layers.delete(layer);
  }

  async #betweenRuns<Result>(work: (run: RunScope) => Promise<Result>): Promise<Result> {
    const deps = await this.#hub.config.deps();
    const log = await this.#open(deps);
    try {
      if (log.view.seq === 0) throw this.#notFound();
      return await this.#hub.withScope(log, this.#options, work);
    } finally {
      await this.#close(log);
    }
  }

  async #read(): Promise<Parameters<typeof pendingApprovals>[0]> {
    const { store, config } = this.#hub;
    const { clock } = await config.deps();
    return { store, key: this.#key, view: await readView({ store, session: this.#key }), now: clock.now() };
  }

  async *#drive<Output>(
    stream: RunStream<unknown>,
    request: RunOptions<Schema | undefined> & { readonly prompt?: Prompt },
  ): AsyncGenerator<AgentEvent, RunResult<Output>, void> {
    const hub = this.#hub;
    const prompt = "prompt" in request ? promptBlocks(request.prompt) : undefined;
    const stopTracking = hub.track(this.#key, stream);
    const stopFollowing = stream.follow(request.signal);
    let log: SessionLog | undefined;
    try {
      const deps = await hub.config.deps();
      log = await this.#open(deps);
      const { view } = log;
      if (!prompt && !hasUnfinishedRun(view)) return withSession(this.#lastResult(view), this);

      const schema = await this.#schemaFor(request.outputSchema, prompt ? undefined : view);
      const { settings, maxTurns, cwd, env } = hub.config;
      const summary = yield* query(
        {
          log,
          prompt,
          settings,
          maxTurns,
          signal: stream.signal,
          setup: { cwd, ...view.setup, ...this.#explicitSetup() },
          env: { ...env, ...this.#options.env },
          resources: this.#isOneShot ? undefined : hub.resourcesOf(this.#key),
          extensions: [
            { name: "session-hooks", handlers: [on(configLayers, () => [...this.#layers])] },
            ...(schema ? [structuredOutput(schema)] : []),
          ],
          options: schema && { outputSchema: schema.jsonSchema as JsonObject },
          requestId: request.requestId,
          by: request.by,
        },
        deps,
      );
      if (summary.status === "paused") hub.keep(this.#key);
      return withSession(summary, this);
    } finally {
      stopFollowing();
      if (log) await this.#close(log).finally(stopTracking);
      else stopTracking();
    }
  }

  async #open(deps: QueryDeps): Promise<SessionLog> {
    const { store } = this.#hub;
    const view = await this.#keptView();
    const log = await openLog({ store, session: this.#key, view }, deps);
    await drainInbox(log).catch(async (error: unknown) => {
      await log.close();
      throw error;
    });
    return log;
  }

  /** The view from this object's last run, unless the session has been deleted since. */
  async #keptView(): Promise<View | undefined> {
    const view = this.#view;
    this.#view = undefined;
    if (!view) return undefined;
    const [last] = await this.#hub.store.read(this.#key, { after: view.seq - 1, limit: 1 });
    return last?.type === "run_ended" && last.runId === view.run?.started.runId ? view : undefined;
  }

  async #close(log: SessionLog): Promise<void> {
    await log.close();
    const isWorthKeeping = !log.hasFailed && !this.#isOneShot && log.view.run && !hasUnfinishedRun(log.view);
    if (isWorthKeeping) this.#view = log.view;
  }

  /** A resumed run keeps its schema: the one given here before, or else its JSON Schema from the log. */
  async #schemaFor(given: Schema | undefined, resumed: View | undefined): Promise<CompiledSchema | undefined> {
    const logged = resumed?.run?.started.options?.outputSchema as JsonSchema | undefined;
    const schema = given ?? (logged && (this.#outputSchema ?? logged));
    this.#outputSchema = schema;
    const problem = schema && schemaProblem(schema);
    if (problem) throw new AgentError("invalid_option", `\`outputSchema\` ${problem}.`);
    return schema && compileSchema(schema);
  }

  #explicitSetup(): { cwd?: string; context?: Json; permissions?: PermissionRules } {
    const { cwd, context, permissions } = this.#options;
    return JSON.parse(JSON.stringify({ cwd, context, permissions }));
  }

  #lastResult(view: View): RunSummary {
    const ended = view.run?.ended;
    if (!ended) throw this.#notFound();
    const result = summarize(view, this.id, ended);
    if (ended.status !== "failed") return result;
    throw new AgentError(ended.reason as AgentError["code"], ended.message ?? ended.reason, { result });
  }

  #notFound(): AgentError {
    return new AgentError("session_not_found", `There is no session "${this.id}". Check its id, tenant and store.`);
  }
}
