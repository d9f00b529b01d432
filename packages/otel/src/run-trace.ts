import {
  type AgentEvent,
  type Charge,
  messageOf,
  type RunScope,
  type Sample,
  type Sampled,
  type StreamWatcher,
} from "@halyard/core";
import type { ToolCall } from "@halyard/tools";
import {
  type Attributes,
  type Context,
  context,
  createContextKey,
  type Histogram,
  SpanKind,
  type Tracer,
  trace,
} from "@opentelemetry/api";
import { modelAttributes, usageAttributes } from "./attributes.js";
import { Content } from "./content.js";
import type { Instruments } from "./instruments.js";
import { Operation, type Problem } from "./operation.js";

interface Settings {
  readonly tracer: Tracer;
  readonly instruments: Instruments;
  readonly agentName: string | undefined;
  readonly capturesContent: boolean;
}

const ENCLOSING_RUN = createContextKey("halyard.run");

/** The spans of one run in this process. */
export class RunTrace {
  readonly #run: RunScope;
  readonly #settings: Settings;
  readonly #content: Content | undefined;
  readonly #chats = new Set<Operation>();
  readonly #tools = new Map<string, Operation>();
  readonly #sidePurposes = new Set<string>();
  #agent: Operation | undefined;
  #context: Context;
  #requestedModel = "";

  constructor(run: RunScope, settings: Settings, parent: RunTrace | undefined) {
    this.#run = run;
    this.#settings = settings;
    this.#content = settings.capturesContent ? new Content(run) : undefined;
    // A child belongs under the call that started it. Where no context says which that was, it goes under the run.
    const active = context.active();
    const outer = parent && active.getValue(ENCLOSING_RUN) !== parent ? parent.#context : active;
    this.#context = outer.setValue(ENCLOSING_RUN, this);
    run.onClose(() => this.#end({}, { type: "run_abandoned" }));
  }

  observe(event: AgentEvent): void {
    switch (event.type) {
      case "run_started":
      case "run_resumed":
        return this.#invokeAgent(event.runId);
      case "request_started":
        this.#requestedModel = event.model;
        return;
      case "message":
        if (event.origin === "model") this.#count(event, event.model, "turn");
        return;
      case "attempt_discarded":
        this.#endTools();
        return this.#count(event, this.#requestedModel || this.#run.settings.model, "turn");
      case "usage_recorded":
        // Any other is a child's spending, which the child has counted.
        if (this.#sidePurposes.has(event.purpose)) this.#count(event, event.model, event.purpose);
        return;
      case "tool_finished": {
        const result = this.#content?.result(event.content);
        const problem = event.isError ? { type: "tool_error", message: result } : undefined;
        this.#tools.get(event.toolUseId)?.end({ "gen_ai.tool.call.result": result }, problem);
        return void this.#tools.delete(event.toolUseId);
      }
      case "retry_scheduled":
        return this.#note(event.type, { "error.type": event.failure.kind, "halyard.delay_ms": event.delayMs });
      case "permission_decided":
        if (event.behavior === "allow") return;
        return this.#note(event.type, { "gen_ai.tool.name": event.toolName, "halyard.behavior": event.behavior });
      case "compacted":
        return this.#note(event.type, { "halyard.level": event.level, "halyard.tokens_after": event.tokensAfter });
      case "run_ended": {
        const { status, reason, turns, message } = event;
        const outcome = { "halyard.run.status": status, "halyard.run.reason": reason, "halyard.run.turns": turns };
        const problem = status === "failed" ? this.#problem(reason, message) : undefined;
        return this.#end({ ...outcome, ...usageAttributes(event) }, problem);
      }
      default:
        return;
    }
  }

  /** One request with all its retries, as the conventions ask. */
  async chat(sample: Sample, next: (sample: Sample) => Promise<Sampled>): Promise<Sampled> {
    const { request, purpose } = sample;
    const { chatDuration, timeToFirstChunk } = this.#settings.instruments;
    if (purpose !== "turn") this.#sidePurposes.add(purpose);
    const dimensions = this.#chatDimensions(request.model, purpose);
    const chat = this.#start(`chat ${request.model}`, SpanKind.CLIENT, chatDuration, dimensions, {
      "gen_ai.request.max_tokens": request.maxOutputTokens,
      ...this.#content?.request(request),
    });
    const watcher = watchingFirstChunk(sample.watcher, () => {
      chat.span.setAttribute("gen_ai.response.time_to_first_chunk", chat.seconds);
      timeToFirstChunk.record(chat.seconds, dimensions);
    });
    this.#chats.add(chat);
    try {
      const sampled = await this.#inside(chat, () => next({ ...sample, watcher }));
      const { reply, failure, charge } = sampled;
      const response = reply && {
        "gen_ai.response.id": reply.response.id,
        "gen_ai.response.model": reply.response.model,
        "gen_ai.response.finish_reasons": [reply.stopReason],
        ...this.#content?.reply(reply),
      };
      const isError = failure && !reply && failure.kind !== "aborted";
      chat.end(
        { ...response, ...usageAttributes(charge) },
        isError ? this.#problem(failure.kind, failure.message) : undefined,
      );
      return sampled;
    } catch (error) {
      chat.end({}, this.#problem("extension_failed", messageOf(error)));
      throw error;
    } finally {
      this.#chats.delete(chat);
    }
  }

  /** Its span is ended by the logged result, which has been redacted, and which comes even if the call never returns. */
  async executeTool(call: ToolCall, next: (call: ToolCall) => Promise<unknown>): Promise<unknown> {
    const { name } = call.tool;
    const dimensions = {
      "gen_ai.operation.name": "execute_tool",
      "gen_ai.tool.name": name,
      "gen_ai.tool.type": "function",
    };
    const tool = this.#start(
      `execute_tool ${name}`,
      SpanKind.INTERNAL,
      this.#settings.instruments.toolDuration,
      dimensions,
      {
        "gen_ai.tool.call.id": call.id,
        "gen_ai.tool.call.arguments": this.#content?.json(call.input),
      },
    );
    this.#tools.get(call.id)?.end();
    this.#tools.set(call.id, tool);
    try {
      return await this.#inside(tool, () => next(call));
    } finally {
      tool.stop();
    }
  }

  #invokeAgent(runId: string): void {
    if (this.#agent) return;
    const run = this.#run;
    const name = subagentType(run) ?? this.#settings.agentName;
    const dimensions = {
      ...modelAttributes("invoke_agent", run.settings.model, run),
      ...(name && { "gen_ai.agent.name": name }),
    };
    const title = name ? `invoke_agent ${name}` : "invoke_agent";
    const { agentDuration } = this.#settings.instruments;
    this.#agent = this.#start(title, SpanKind.INTERNAL, agentDuration, dimensions, { "halyard.run.id": runId });
    this.#context = trace.setSpan(this.#context, this.#agent.span);
  }

  #start(name: string, kind: SpanKind, duration: Histogram, dimensions: Attributes, details: Attributes): Operation {
    const attributes = { ...dimensions, ...details, "gen_ai.conversation.id": this.#run.session.id };
    // A tool's side request goes under the tool. A tool that starts while the model streams does not go under the chat.
    const active = context.active();
    const parent = kind === SpanKind.CLIENT && active.getValue(ENCLOSING_RUN) === this ? active : this.#context;
    return new Operation(this.#settings.tracer.startSpan(name, { kind, attributes }, parent), duration, dimensions);
  }

  #inside<Result>({ span }: Operation, work: () => Result): Result {
    return context.with(trace.setSpan(this.#context, span), work);
  }

  #chatDimensions(model: string, purpose: string): Attributes {
    return { ...modelAttributes("chat", model, this.#run), "halyard.purpose": purpose };
  }

  #count(charge: Charge, model: string, purpose: string): void {
    this.#settings.instruments.count(charge, this.#chatDimensions(model, purpose));
  }

  #note(name: string, attributes: Attributes): void {
    this.#agent?.span.addEvent(`halyard.${name}`, attributes);
  }

  /** An error's message can quote the conversation. */
  #problem(type: string, message = type): Problem {
    return { type, message: this.#content?.text(message) };
  }

  #endTools(): void {
    for (const tool of this.#tools.values()) tool.end({}, tool.hasStopped ? undefined : { type: "abandoned" });
    this.#tools.clear();
  }

  #end(attributes: Attributes, problem: Problem | undefined): void {
    this.#endTools();
    for (const chat of this.#chats) chat.end();
    this.#agent?.end(attributes, problem);
  }
}

function subagentType({ view }: RunScope): string | undefined {
  const type = view.run?.started.options?.agentType;
  return typeof type === "string" ? type : undefined;
}

function watchingFirstChunk(outer: StreamWatcher | undefined, onFirst: () => void): StreamWatcher {
  let hasSeenOne = false;
  return {
    onEvent(event) {
      outer?.onEvent(event);
      if (hasSeenOne || event.type === "rate_limit" || event.type === "ping") return;
      hasSeenOne = true;
      onFirst();
    },
    onBackpressure: (isWaiting) => outer?.onBackpressure(isWaiting),
  };
}
