import { AgentError, aroundModel, type Extension, observe, on, type RunScope } from "@halyard/core";
import { aroundTool } from "@halyard/tools";
import { type Meter, metrics, type Tracer, trace } from "@opentelemetry/api";
import { createInstruments, type Instruments } from "./instruments.js";
import { RunTrace } from "./run-trace.js";

export interface OpenTelemetryOptions {
  /** Default: the global provider's tracer "halyard". */
  readonly tracer?: Tracer | undefined;
  /** Default: the global provider's meter "halyard". */
  readonly meter?: Meter | undefined;
  /** `gen_ai.agent.name` for runs that the host starts. A subagent is named by its type. */
  readonly agentName?: string | undefined;
  /** Puts prompts, replies, tool inputs, results and error messages on spans. Default: false. */
  readonly captureContent?: boolean | undefined;
}

/** Spans and metrics by the OpenTelemetry GenAI conventions. */
export function openTelemetry(options: OpenTelemetryOptions = {}): Extension {
  const { tracer = trace.getTracer("halyard"), meter, agentName, captureContent } = options;
  if (typeof tracer.startSpan !== "function" || (meter && typeof meter.createHistogram !== "function")) {
    const message = 'openTelemetry takes a tracer and a meter, not their providers: use provider.getTracer("app").';
    throw new AgentError("invalid_option", message);
  }
  const traces = new WeakMap<RunScope, RunTrace>();
  let instruments: Instruments | undefined;

  function begin(run: RunScope): void {
    // A meter that is taken before the host has registered its provider stays silent for good.
    instruments ??= createInstruments(meter ?? metrics.getMeter("halyard"));
    const settings = { tracer, instruments, agentName, capturesContent: captureContent === true };
    traces.set(run, new RunTrace(run, settings, run.parent && traces.get(run.parent)));
  }

  /** Work between runs, such as `session.compact()`, has no `run_started`. */
  function traceOf(run: RunScope): RunTrace {
    if (!traces.has(run)) begin(run);
    return traces.get(run) as RunTrace;
  }

  return {
    name: "open-telemetry",
    handlers: [
      on(observe, (event, run) => {
        const isStart = event.type === "run_started" || event.type === "run_resumed";
        (isStart ? traceOf(run) : traces.get(run))?.observe(event);
      }),
      on(aroundModel, (sample, next, run) => traceOf(run).chat(sample, next)),
      on(aroundTool, (call, next, run) => traceOf(run).executeTool(call, next)),
    ],
  };
}
