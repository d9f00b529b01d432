import { apiFailure, modelTable, plainParams, toWireRequest } from "@halyard/anthropic";
import { type CallModel, type Clock, ModelError, type ModelRequest, type StreamEvent } from "@halyard/core";
import { fakeClock } from "./fake-clock.js";
import type { ApiError, Script } from "./script.js";
import { type Answer, errorBody, type ModelRecord, Simulator, type SimulatorOptions, withRecord } from "./simulator.js";
import type { WireBody } from "./wire.js";

const PING_INTERVAL_MS = 5000;
/** A stall that nobody gives up on ends as a lost connection, and not as a test that hangs. */
const MAX_STALL_MS = 2 * 60 * 60 * 1000;

export interface ScriptedModel extends ModelRecord {
  readonly call: CallModel;
  readonly requests: readonly (ModelRequest & { readonly purpose: string })[];
  /** For `createAgent({ deps })`: `call`, and a clock that skips waits. */
  readonly deps: { readonly callModel: CallModel; readonly clock: Clock };
}

/** A model that follows a script, and refuses the requests that the real API would. */
export function scriptedModel(script: Script, options: SimulatorOptions = {}): ScriptedModel {
  const { models, clock = fakeClock({ skipWaits: true }), keepRequests = true } = options;
  const simulator = new Simulator(script, models, clock);
  const factsOf = modelTable(models);
  const requests: (ModelRequest & { readonly purpose: string })[] = [];

  const call: CallModel = async (request, { signal, purpose, facts = factsOf(request.model) }) => {
    if (keepRequests) requests.push({ ...request, purpose });
    const wire = toWireRequest(request, facts);
    const response = await simulator.respond(plainParams(wire) as WireBody, purpose, wire.betas);
    if ("error" in response) throw asModelError(response.error, response.error.status);
    if ("connection" in response) throw connectionReset();
    return request.stream === false && !response.breaksWith ? response.whole() : stream(response, clock, signal);
  };
  return withRecord({ call, requests, deps: { callModel: call, clock } }, simulator);
}

async function* stream(answer: Answer, clock: Clock, signal: AbortSignal): AsyncIterable<StreamEvent> {
  yield* answer.events(signal);
  const { breaksWith } = answer;
  if (breaksWith === undefined || breaksWith === "early_end") return;
  if (typeof breaksWith === "object") throw asModelError(breaksWith, undefined);
  if (breaksWith === "silence") await clock.sleep(MAX_STALL_MS, signal);
  for (let waitedMs = 0; breaksWith === "pings" && waitedMs < MAX_STALL_MS; waitedMs += PING_INTERVAL_MS) {
    await clock.sleep(PING_INTERVAL_MS, signal);
    yield { type: "ping" };
  }
  throw connectionReset();
}

function asModelError(error: ApiError, status: number | undefined): ModelError {
  return new ModelError(apiFailure({ status, body: errorBody(error), headers: new Headers(error.headers) }));
}

function connectionReset(): ModelError {
  return new ModelError({ kind: "connection_failed", message: "The connection was reset." });
}
