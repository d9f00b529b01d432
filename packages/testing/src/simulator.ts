import { type ModelOverrides, modelTable } from "@halyard/anthropic";
import type { Charge, Clock, JsonObject, ModelFacts, ModelReply, StreamEvent, WireUsage } from "@halyard/core";
import { addCharges, chargeFor, NO_CHARGE } from "@halyard/core";
import { BlockReader } from "./block-facts.js";
import { CacheDiagnostics } from "./cache-diagnostics.js";
import { type Position, PromptCache, positionsOf } from "./prompt-cache.js";
import { blockEvents, type OutputLimit, type PlannedReply, planReply } from "./reply-builder.js";
import { checkRequest } from "./request-rules.js";
import type { ApiError, Script, ScriptedReply, Step, StepInput } from "./script.js";
import { asCompaction, checkServerFeatures, withResultsCleared } from "./server-features.js";
import { ThinkingBinding } from "./thinking-binding.js";
import { ThreadNotFound, ThreadStore } from "./thread-store.js";
import { InvalidRequest, type WireBody } from "./wire.js";

export interface SimulatorOptions {
  /** What the server holds to be true of models, laid over the built-in table. */
  readonly models?: ModelOverrides | undefined;
  /** For cache expiry and scripted delays. */
  readonly clock?: Clock | undefined;
  /** Set to false in long runs, where keeping every request would fill memory. */
  readonly keepRequests?: boolean | undefined;
}

/** What both test models tell of themselves. */
export interface ModelRecord {
  /** Why each invalid request was refused. Scripted faults are not among them. */
  readonly rejections: readonly string[];
  /** What the server has charged, by its own count. */
  readonly bill: Charge;
  /** Throws if a step of the script is unused, a request came after its end, or one was invalid. */
  assertDrained(): void;
  /** Loses every thread, as a server may at any time. */
  forgetThreads(): void;
}

export interface Answer {
  readonly headers: Readonly<Record<string, string>>;
  readonly breaksWith: ScriptedReply["breaksWith"];
  /** Ends early if the reply breaks. */
  events(signal: AbortSignal): AsyncIterable<StreamEvent>;
  whole(): ModelReply;
}

export type Response = Exclude<Step, ScriptedReply> | Answer;

interface Checked {
  readonly binding: ThinkingBinding;
  /** Of what the model sees, after any clearing. */
  readonly positions: readonly Position[];
  readonly inputTokens: number;
  readonly clearingReport: JsonObject | null;
}

type Header = Required<Pick<ModelReply, "id" | "model" | "usage" | "diagnostics" | "context_management">>;

/** The Messages API without a transport: its rules, its window, its cache and its bill, around a script. */
export class Simulator implements ModelRecord {
  readonly rejections: string[] = [];
  bill = NO_CHARGE;
  readonly #script: Script;
  readonly #clock: Clock;
  readonly #factsOf: (model: string) => ModelFacts;
  readonly #reader = new BlockReader();
  readonly #cache = new PromptCache();
  readonly #diagnostics = new CacheDiagnostics();
  readonly #threads = new ThreadStore();
  #accepted = 0;

  constructor(script: Script, models: ModelOverrides | undefined, clock: Clock) {
    this.#script = script;
    this.#clock = clock;
    this.#factsOf = modelTable(models);
  }

  /** Throws when there is no step left. */
  async respond(sent: WireBody, purpose: string | undefined, betas: readonly string[]): Promise<Response> {
    const facts = this.#factsOf(String(sent.model));
    let body: WireBody;
    let checked: Checked;
    try {
      body = this.#threads.expand(sent, facts.threads, betas, this.#clock.now());
      checked = this.#check(body, facts, betas);
    } catch (error) {
      if (!(error instanceof InvalidRequest)) throw error;
      if (!(error instanceof ThreadNotFound)) this.rejections.push(error.message);
      return { error: { status: 400, type: "invalid_request_error", message: error.message, ...error.fields } };
    }

    const index = this.#accepted++;
    const step = await this.#threads.whileInFlight(body, () => this.#step({ request: body, index, purpose }));
    if (!("error" in step)) this.#threads.useUp(body);
    if (!("content" in step)) return step;

    const roomTokens = facts.contextWindow - checked.inputTokens;
    const limit: OutputLimit =
      roomTokens < body.max_tokens
        ? { tokens: roomTokens, stopReason: "model_context_window_exceeded" }
        : { tokens: body.max_tokens, stopReason: "max_tokens" };
    // Unique within a conversation, also when one is continued against a new script.
    const plan = planReply(
      body.compaction ? asCompaction(step, checked.binding) : step,
      limit,
      checked.binding,
      `toolu_${body.messages.length}_${index}`,
    );
    const usage: WireUsage = {
      ...this.#cache.account(body.model, checked.positions, facts, this.#clock.now()),
      // A stream that breaks never reports its output, and is not charged for it here.
      output_tokens: step.breaksWith ? 0 : plan.outputTokens,
      ...(body.speed && { speed: body.speed }),
      ...step.usage,
    };
    this.bill = addCharges(this.bill, chargeFor(usage, body.model, this.#factsOf));
    const id = `msg_${index}`;
    const diagnostics = this.#diagnostics.diagnose(body, checked.positions, id);
    const content = plan.blocks.map(({ block }) => block);
    if (!step.breaksWith) this.#threads.keep(id, body, content, betas, this.#clock.now());
    return this.#answer(step, plan, {
      id,
      model: body.model,
      usage,
      diagnostics,
      context_management: checked.clearingReport,
    });
  }

  #check(body: WireBody, facts: ModelFacts, betas: readonly string[]): Checked {
    checkRequest(body, facts);
    checkServerFeatures(body, facts, betas);
    const sizeOf = (positions: readonly Position[]): number => positions.at(-1)?.tokens ?? 0;
    const { seen, report = null } = withResultsCleared(body, this.#reader, () =>
      sizeOf(positionsOf(body, this.#reader)),
    );
    const positions = positionsOf(seen, this.#reader);
    const inputTokens = sizeOf(positions);
    if (inputTokens > facts.contextWindow) {
      throw new InvalidRequest(`prompt is too long: ${inputTokens} tokens > ${facts.contextWindow} maximum`);
    }
    const binding = new ThinkingBinding(body, this.#reader, facts.bindsThinking);
    return { binding, positions, inputTokens, clearingReport: report };
  }

  forgetThreads(): void {
    this.#threads.clear();
  }

  assertDrained(): void {
    const steps = typeof this.#script === "function" ? this.#accepted : this.#script.length;
    if (this.rejections.length > 0) throw new Error(`The model refused a request as invalid: ${this.rejections[0]}`);
    if (this.#accepted !== steps)
      throw new Error(`The script has ${steps} steps, and ${this.#accepted} requests were made.`);
  }

  async #step(input: StepInput): Promise<Step> {
    const script = this.#script;
    const step = typeof script === "function" ? script : script[input.index];
    if (!step) throw new Error(`The script has ${script.length} steps, and this is request ${input.index + 1}.`);
    return typeof step === "function" ? step(input) : step;
  }

  #answer(step: ScriptedReply, plan: PlannedReply, header: Header): Answer {
    const { breaksWith, blockDelayMs, headers = {}, stop_details = null, container = null } = step;
    const ending = { stop_reason: plan.stopReason, stop_details, container };
    const message = { ...header, type: "message", role: "assistant" };
    const clock = this.#clock;
    return {
      headers,
      breaksWith,
      whole: () => ({ ...message, ...ending, content: plan.blocks.map(({ block }) => block) }),
      async *events(signal) {
        yield {
          type: "message_start",
          message: { ...message, content: [], usage: { ...header.usage, output_tokens: 0 } },
        };
        for (const [index, block] of plan.blocks.entries()) {
          yield* blockEvents(block, index);
          if (blockDelayMs) await clock.sleep(blockDelayMs, signal);
        }
        if (breaksWith) return;
        yield { type: "message_delta", delta: ending, usage: header.usage };
        yield { type: "message_stop" };
      },
    };
  }
}

export function errorBody({ type, message, details }: ApiError): object {
  return { type: "error", error: { type, message, details } };
}

/** The public part of a simulator, with live values. */
export function withRecord<Model extends object>(model: Model, simulator: Simulator): Model & ModelRecord {
  const record = {
    rejections: simulator.rejections,
    bill: simulator.bill,
    assertDrained: () => simulator.assertDrained(),
    forgetThreads: () => simulator.forgetThreads(),
  };
  return Object.defineProperty({ ...model, ...record }, "bill", { get: () => simulator.bill });
}
