import { AgentError, type Prompt, promptBlocks, type RunSummary } from "@halyard/core";
import type { OutputOf, RunOptions, RunResult, SessionOptions } from "@halyard/session";
import { type CompiledSchema, compileSchema, parseAnswer, type Schema, schemaProblem } from "@halyard/tools";
import { dispatch, type FleetOptions, patienceOf } from "./dispatch.js";
import { type Outcome, type SessionOrder, ticketFor } from "./handoff.js";

type WithoutSession<Result> = Result extends unknown ? Omit<Result, "session"> : never;

export type FleetResult<Output = undefined> = WithoutSession<RunResult<Output>>;

/** A run that Temporal has accepted. It goes on whatever becomes of this process. */
export interface FleetRun<Output = undefined> {
  readonly requestId: string;
  readonly workflowId: string;
  /** Rejects with `AgentError` if the run fails. */
  result(): Promise<FleetResult<Output>>;
  /** Asks for the run to be aborted. `result` tells how it ended. */
  cancel(): Promise<void>;
}

export interface FleetSession {
  readonly id: string;
  readonly tenant: string;
  run<const S extends Schema | undefined = undefined>(
    prompt: Prompt,
    options?: RunOptions<S>,
  ): Promise<FleetResult<OutputOf<S>>>;
  start<const S extends Schema | undefined = undefined>(
    prompt: Prompt,
    options?: Omit<RunOptions<S>, "signal">,
  ): Promise<FleetRun<OutputOf<S>>>;
  /** Goes on after an approval has been answered. */
  resume<const S extends Schema | undefined = undefined>(
    options?: Pick<RunOptions<S>, "signal" | "outputSchema">,
  ): Promise<FleetResult<OutputOf<S>>>;
}

export interface Fleet {
  /** There is no `env`, which is never stored: the worker gives it. */
  session(options?: Omit<SessionOptions, "env">): FleetSession;
}

/** Runs whole sessions on Temporal workers. */
export function temporalClient(fleet: FleetOptions): Fleet {
  patienceOf(fleet);
  return { session: (options = {}) => fleetSession(fleet, options) };
}

function fleetSession(fleet: FleetOptions, options: SessionOptions): FleetSession {
  const { id = crypto.randomUUID(), tenant = "", context, cwd, permissions, env } = options;
  if (env !== undefined) throw invalid("`env` is never stored, so give it to `temporalWorker` instead");
  if (typeof id !== "string" || id === "") throw invalid("`id` must be text that is not empty");

  async function send<Output>(
    prompt: SessionOrder["prompt"],
    { requestId = crypto.randomUUID(), by, outputSchema, signal }: RunOptions<Schema | undefined>,
  ): Promise<FleetRun<Output>> {
    const problem = outputSchema && schemaProblem(outputSchema);
    if (problem) throw invalid(`\`outputSchema\` ${problem}`);
    const schema = outputSchema && (await compileSchema(outputSchema));
    const { workflowId, outcome, cancel } = await dispatch(
      fleet,
      ticketFor({ tenant, id }, requestId),
      {
        kind: "session",
        setup: { context, cwd, permissions },
        outputSchema: schema?.jsonSchema,
        ...(prompt && { prompt, requestId, by }),
      },
      signal,
    );
    const result = async (): Promise<FleetResult<Output>> =>
      (await resultOf(await outcome(), schema)) as FleetResult<Output>;
    return { requestId, workflowId, result, cancel };
  }

  return {
    id,
    tenant,
    run: async (prompt, given = {}) => (await send<never>(promptBlocks(prompt), given)).result(),
    start: async (prompt, given = {}) => send(promptBlocks(prompt), given),
    resume: async ({ signal, outputSchema } = {}) => (await send<never>(undefined, { signal, outputSchema })).result(),
  };
}

/** The worker had only the JSON form of the schema. Its refinements and transforms are applied here. */
async function resultOf({ summary, error }: Outcome, schema: CompiledSchema | undefined): Promise<RunSummary> {
  if (error) throw new AgentError(error.code, error.message, summary && { result: summary });
  if (!schema || summary.status !== "completed") return summary;
  const parsed = await parseAnswer(summary.text, schema);
  if (parsed.problems === undefined) return { ...summary, output: parsed.value };
  const message = `The answer does not fit outputSchema:\n${parsed.problems}`;
  throw new AgentError("invalid_output", message, { result: summary });
}

function invalid(problem: string): AgentError {
  return new AgentError("invalid_option", `${problem}.`);
}
