import type {
  AgentEvent,
  Approval,
  ApprovalAnswer,
  ConfigLayer,
  ContextUsage,
  Message,
  PermissionMode,
  Prompt,
  RunSummary,
} from "@halyard/core";
import { AgentError, compactOnDemand, firstAnswer, measureContext, undoCollapse } from "@halyard/core";
import type { Schema } from "@halyard/tools";
import { withView } from "./access.js";
import { pendingApprovals, type RespondOutcome, respondTo } from "./approvals.js";
import type { AuditRecord } from "./audit/records.js";
import { betweenRuns } from "./between-runs.js";
import { abort, setPermissionMode, steer } from "./control.js";
import { type EventsOptions, sessionEvents } from "./feed.js";
import { type ForkOptions, fork } from "./fork.js";
import type { Handle } from "./handle.js";
import { type LatestRun, latestRunIn } from "./latest-run.js";
import type { ActorOptions, OutputOf, RunOptions } from "./options.js";
import { type Call, perform } from "./perform.js";
import { type RunResult, withSession } from "./result.js";
import { type RewindOptions, type Rewound, rewindFiles } from "./rewind.js";
import { type RunEvents, RunStream } from "./run-stream.js";
import { type StartedRun, start } from "./start.js";

/** One conversation, from any process. It holds the session's lease only while one of its runs is live. */
export class Session {
  readonly id: string;
  readonly tenant: string;
  readonly #handle: Handle;

  constructor(handle: Handle) {
    this.id = handle.session.id;
    this.tenant = handle.session.tenant;
    this.#handle = handle;
    handle.owner = this;
  }

  /** If the session is busy, the prompt waits its turn. */
  run<const S extends Schema | undefined = undefined>(
    prompt: Prompt,
    options?: RunOptions<S>,
  ): Promise<RunResult<OutputOf<S>>> {
    return this.stream(prompt, options).result();
  }

  stream<const S extends Schema | undefined = undefined>(
    prompt: Prompt,
    options: RunOptions<S> = {},
  ): RunEvents<RunResult<OutputOf<S>>> {
    return this.#perform({ ...options, prompt });
  }

  /** Resolves once the prompt is durable. The run goes on without its caller. */
  start<const S extends Schema | undefined = undefined>(
    prompt: Prompt,
    options: RunOptions<S> = {},
  ): Promise<StartedRun<RunResult<OutputOf<S>>>> {
    return start(this.#handle, { ...options, prompt }, (summary) => withSession<OutputOf<S>>(summary, this));
  }

  /** Goes on after an approval or a crash. It waits for a live run, and with nothing to do gives the last result. */
  resume<const S extends Schema | undefined = undefined>(options: RunOptions<S> = {}): Promise<RunResult<OutputOf<S>>> {
    return this.#perform<OutputOf<S>>(options).result();
  }

  /** Replays the log, and then follows it until the loop is left. */
  events(options: EventsOptions = {}): AsyncIterableIterator<AgentEvent> {
    return sessionEvents(this.#handle, options);
  }

  /** `undefined` before the first run. */
  latestRun(): Promise<LatestRun | undefined> {
    return withView(this.#handle, latestRunIn);
  }

  /** A word to the model in the middle of a run. If that run has just ended, it starts the next. */
  steer(prompt: Prompt, options: ActorOptions = {}): Promise<void> {
    return steer(this.#handle, prompt, options);
  }

  /** Ends the current run, be it live, paused or crashed, and resolves when it has ended. */
  abort(options: ActorOptions = {}): Promise<void> {
    return abort(this.#handle, options);
  }

  /** Takes effect from the next call on. */
  setPermissionMode(mode: PermissionMode, options: ActorOptions = {}): Promise<void> {
    return setPermissionMode(this.#handle, mode, options);
  }

  approvals(): Promise<Approval[]> {
    return pendingApprovals(this.#handle);
  }

  /** Records an answer. Call `resume` to act on it. */
  respond(approvalId: string, answer: ApprovalAnswer): Promise<RespondOutcome> {
    return respondTo(this.#handle, approvalId, answer);
  }

  /** The conversation as the model sees it. */
  messages(): Promise<Message[]> {
    return withView(this.#handle, (view) => structuredClone([...view.messages]));
  }

  /** A new session with this one's history up to `at`. Files are not copied. */
  async fork({ at, id }: ForkOptions = {}): Promise<Session> {
    const { hub, options } = this.#handle;
    if (id !== undefined && (typeof id !== "string" || id === "")) {
      throw new AgentError("invalid_option", "`id` must be text that is not empty.");
    }
    const forked = hub.session({ ...options, id });
    await fork(this.#handle, forked.#handle.session, at);
    // Added hooks may be guards, and the log does not hold them.
    for (const layer of this.#handle.layers) forked.#handle.layers.add(layer);
    return forked;
  }

  /** Undoes what Write, Edit and NotebookEdit did after an entry. The conversation stays as it is. */
  rewindFiles(options: RewindOptions): Promise<Rewound> {
    return betweenRuns(this.#handle, (run) => rewindFiles(run, this.#handle.hub.config.tools, options));
  }

  /** Who asked for what, what decided, what ran and what it cost, here and in subagents. */
  async audit(): Promise<AuditRecord[]> {
    return (await import("./audit/index.js")).auditOf(this.#handle);
  }

  /** The audit as JSON Lines, or as one HTML page that needs no other file. */
  async exportAudit({ format = "jsonl" }: { readonly format?: "jsonl" | "html" } = {}): Promise<string> {
    return (await import("./audit/index.js")).exportAudit(this.#handle, format);
  }

  /** Summarises the conversation now. `instructions` say what the summary should keep. */
  compact(instructions?: string): Promise<{ tokensBefore: number; tokensAfter: number }> {
    return betweenRuns(this.#handle, async (run) => {
      const outcome = await firstAnswer(run.handlers(compactOnDemand), { instructions }, run);
      if (outcome) return outcome;
      throw new AgentError("invalid_option", "This agent has no compaction. Remove `compaction: false`.");
    });
  }

  /** Brings back what compaction has collapsed since the last summary. */
  undoCollapse(): Promise<void> {
    return betweenRuns(this.#handle, (run) => run.append(undoCollapse()));
  }

  /** What fills the context window. */
  contextUsage(): Promise<ContextUsage> {
    const { hub, options, session } = this.#handle;
    return hub.rehearse({ ...options, ...session }, async (run) => {
      const usage = await firstAnswer(run.handlers(measureContext), run);
      if (usage) return usage;
      throw new AgentError("invalid_option", "No extension of this agent measures the context.");
    });
  }

  /** Adds hooks, shaped like the `hooks` option, to this object's runs. Returns a function that removes them. */
  addHooks(hooks: NonNullable<ConfigLayer["hooks"]>): () => void {
    const layer: ConfigLayer = { source: "session", hooks };
    const { layers } = this.#handle;
    layers.add(layer);
    return () => void layers.delete(layer);
  }

  #perform<Output>(call: Call): RunStream<RunResult<Output>> {
    const toResult = (summary: RunSummary): RunResult<Output> => withSession(summary, this);
    return new RunStream((stream) => perform(this.#handle, stream, call, toResult));
  }
}
