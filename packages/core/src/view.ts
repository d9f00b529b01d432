import type {
  Approval,
  ApprovalAnswer,
  AssistantMessage,
  InputQueued,
  LogEntry,
  PromptRendered,
  SessionSetup,
  StateChanges,
  ToolFinished,
  ToolStarted,
} from "./entries.js";
import { LOG_VERSION } from "./entries.js";
import { AgentError } from "./errors.js";
import type { Projection } from "./extension.js";
import type { Json } from "./json.js";
import { isToolUse, type Message, type ToolUseBlock } from "./messages.js";
import { foldRun, isFinalReply, type RunState, startRun } from "./run-state.js";
import { SentTools } from "./sent-tools.js";
import { Transcript } from "./transcript.js";

/** How far one call of the current reply has come. */
export interface CallRecord {
  started?: ToolStarted;
  finished?: ToolFinished;
  readonly approvals: Approval[];
}

/** The key under which a tool moves the session to another directory. */
export const CWD_STATE_KEY = "cwd";

/** Everything that follows from a session's log. Folding an entry costs the same however long the log is. */
export class View {
  seq = 0;
  inboxSeq = 0;
  setup: SessionSetup | undefined;
  prompt: PromptRendered | undefined;
  run: RunState | undefined;
  /** The number of the latest model request. */
  attempt = 0;
  /** The latest reply of the session, whichever run it belongs to. */
  lastReply: (LogEntry & AssistantMessage) | undefined;
  /** The latest entry that changed history. Token counts from before it no longer hold. */
  lastEditSeq = 0;
  containerId: string | undefined;
  /** The calls of the latest reply, until every one of them has a result. */
  openCalls: readonly ToolUseBlock[] = [];
  readonly queuedInput = new Map<string, InputQueued>();
  /** What tools and extensions have set, by key. */
  readonly values = new Map<string, Json>();
  /** The messages, with what compaction needs to know of them. Read it; only folding changes it. */
  readonly transcript = new Transcript();
  readonly tools = new SentTools();

  readonly #calls = new Map<string, CallRecord>();
  readonly #answers = new Map<string, ApprovalAnswer>();
  readonly #unanswered = new Set<string>();
  readonly #usedCallIds = new Set<string>();
  readonly #projections: readonly Projection<unknown>[];
  readonly #states: unknown[];

  constructor(projections: Iterable<Projection<unknown>> = []) {
    this.#projections = [...new Set(projections)];
    this.#states = this.#projections.map((projection) => projection.initial());
  }

  /** Grows in place: copy it to keep it. The messages themselves never change. */
  get messages(): readonly Message[] {
    return this.transcript.messages;
  }

  /** The session's root directory. */
  get cwd(): string {
    return (this.values.get(CWD_STATE_KEY) as string | undefined) ?? this.setup?.cwd ?? "";
  }

  /** The approvals that still wait for an answer. */
  get approvals(): Approval[] {
    return [...this.#calls.values()]
      .flatMap((record) => (record.finished ? [] : record.approvals))
      .filter((approval) => !this.#answers.has(approval.id));
  }

  call(toolUseId: string): Readonly<CallRecord> | undefined {
    return this.#calls.get(toolUseId);
  }

  answerTo(approvalId: string): ApprovalAnswer | undefined {
    return this.#answers.get(approvalId);
  }

  /** Whether the logged reply has this call, and the call has no result yet. */
  awaitsResult(toolUseId: string): boolean {
    return this.#unanswered.has(toolUseId);
  }

  hasUsedCallId(id: string): boolean {
    return this.#usedCallIds.has(id);
  }

  /** How often the run has continued for this reason since its last ordinary tool turn. */
  attempts(reason: string): number {
    return this.run?.transitionsInARow[reason] ?? 0;
  }

  state<State>(projection: Projection<State>): State {
    const at = this.#projections.indexOf(projection);
    if (at >= 0) return this.#states[at] as State;
    throw new AgentError("extension_failed", "A projection was read that no extension lists in `projections`.");
  }

  fold(entry: LogEntry): void {
    this.#checkPlace(entry);
    this.seq = entry.seq;
    this.inboxSeq = entry.inboxSeq ?? this.inboxSeq;
    this.run = entry.type === "run_started" ? startRun(entry) : this.run && foldRun(this.run, entry);
    this.#foldConversation(entry);
    const states = this.#states;
    for (let at = 0; at < states.length; at++) states[at] = this.#projections[at]?.fold(states[at], entry, this);
  }

  #checkPlace({ v, seq }: LogEntry): void {
    if (v > LOG_VERSION) {
      const problem = `Entry ${seq} has log version ${v}, and this release reads up to ${LOG_VERSION}.`;
      throw new AgentError("log_too_new", `${problem} Upgrade Halyard to open the session.`);
    }
    if (seq !== this.seq + 1) throw new AgentError("log_corrupt", `Entry ${seq} follows entry ${this.seq}.`);
  }

  #foldConversation(entry: LogEntry): void {
    switch (entry.type) {
      case "session_configured":
        this.setup = entry.setup;
        break;
      case "prompt_rendered":
        this.prompt = entry;
        this.tools.start(entry.tools);
        break;
      case "tools_changed":
        this.tools.change(entry);
        break;
      case "input_queued":
        this.queuedInput.set(entry.inputId, entry);
        break;
      case "request_started":
      case "attempt_discarded":
        // What an attempt without a reply did is forgotten.
        this.attempt = entry.attempt;
        this.#calls.clear();
        if (this.#answers.size > 0) this.#answers.clear();
        break;
      case "message":
        if (entry.origin === "model") this.#foldReply(entry);
        else this.transcript.addUserMessage(entry);
        if (entry.origin !== "model" && entry.inputId !== undefined) this.queuedInput.delete(entry.inputId);
        break;
      case "approval_requested":
        this.#record(entry.approval.toolUseId).approvals.push(entry.approval);
        break;
      case "approval_resolved":
        if (!this.#answers.has(entry.approvalId)) this.#answers.set(entry.approvalId, entry.answer);
        break;
      case "tool_started":
        this.#record(entry.toolUseId).started = entry;
        break;
      case "tool_finished":
        this.#record(entry.toolUseId).finished = entry;
        if (this.#unanswered.has(entry.toolUseId)) this.#settle([entry]);
        break;
      case "usage_recorded":
      case "state_changed":
        if (entry.state) this.#setValues(entry.state);
        break;
      case "compacted":
        this.transcript.edit(entry.edits, entry);
        this.lastEditSeq = entry.seq;
        break;
      default:
    }
  }

  #foldReply(reply: LogEntry & AssistantMessage): void {
    this.lastReply = reply;
    this.containerId = reply.response.container?.id ?? this.containerId;
    this.transcript.addReply(reply.message, isFinalReply(reply), reply);
    this.openCalls = reply.message.content.filter(isToolUse);
    for (const { id } of this.openCalls) {
      this.#usedCallIds.add(id);
      this.#unanswered.add(id);
    }
    if (this.openCalls.length > 0) this.#settle(this.#results());
  }

  /** Results count only once their reply is logged, since an early read may belong to a discarded attempt. */
  #settle(newResults: readonly ToolFinished[]): void {
    for (const { toolUseId, state } of newResults) {
      this.#unanswered.delete(toolUseId);
      if (state) this.#setValues(state);
    }
    if (this.#unanswered.size > 0) return;
    this.transcript.addResults(this.#results());
    this.openCalls = [];
  }

  #results(): ToolFinished[] {
    return this.openCalls.map((call) => this.#calls.get(call.id)?.finished).filter((result) => result !== undefined);
  }

  #record(toolUseId: string): CallRecord {
    const record = this.#calls.get(toolUseId) ?? { approvals: [] };
    this.#calls.set(toolUseId, record);
    return record;
  }

  #setValues(changes: StateChanges): void {
    for (const [key, value] of Object.entries(changes)) {
      if (value === null) this.values.delete(key);
      else this.values.set(key, value);
    }
  }
}
