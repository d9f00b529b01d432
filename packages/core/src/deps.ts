import type { Awaitable } from "./awaitable.js";
import { type Clock, systemClock } from "./clock.js";
import { type Extension, firstAnswer } from "./extension.js";
import type { ToolUseBlock } from "./messages.js";
import type { CallModel, ModelRequest, ToolDefinition } from "./model.js";
import { type ModelFacts, UNKNOWN_MODEL } from "./model-facts.js";
import type { Ending, Transition } from "./outcome.js";
import { beforeStop, type RecoverInput, recover } from "./points.js";
import { prepareRequest } from "./prepare.js";
import type { RunScope } from "./scope.js";

/** The calls of one reply. It logs their starts and results. */
export interface ToolBatch {
  /** A call whose input is complete, while the reply may still be streaming and may yet be discarded. */
  offer(call: ToolUseBlock): void;
  /** The reply is logged. Runs the view's open calls; any that it leaves open pause the run. */
  finish(): Promise<void>;
  /** Stops what is running and starts nothing more. Harmless after `finish`. */
  cancel(): Promise<void>;
}

/** Every effect of `query()` but the log. One value serves any number of sessions. */
export interface QueryDeps {
  readonly callModel: CallModel;
  readonly modelFacts: (model: string) => ModelFacts;
  /** The model id for a name that may be an alias, such as "haiku", given the session's own model. */
  readonly resolveModel: (name: string, current: string) => string;
  /** The tools to show the model. Asked once per session. */
  readonly describeTools: (run: RunScope) => Awaitable<readonly ToolDefinition[]>;
  readonly openTools: (run: RunScope) => ToolBatch;
  /** These three default to consulting the extensions' handlers on the points of the same names. */
  readonly prepare: (run: RunScope) => Awaitable<ModelRequest | Ending>;
  readonly recover: (input: RecoverInput, run: RunScope) => Awaitable<Transition | Ending | undefined>;
  readonly beforeStop: (input: { readonly text: string }, run: RunScope) => Awaitable<Transition | Ending | undefined>;
  readonly extensions: readonly Extension[];
  readonly clock: Clock;
  readonly newId: () => string;
  /** In [0, 1). */
  readonly random: () => number;
}

/** Fills in the defaults. `toolDeps()` of `halyard/tools` gives `describeTools` and `openTools`. */
export function createDeps(
  deps: Pick<QueryDeps, "callModel" | "describeTools" | "openTools"> & Partial<QueryDeps>,
): QueryDeps {
  return {
    modelFacts: () => UNKNOWN_MODEL,
    resolveModel: (_name, current) => current,
    prepare: prepareRequest,
    recover: (input, run) => firstAnswer(run.handlers(recover), input, run),
    beforeStop: (input, run) => firstAnswer(run.handlers(beforeStop), input, run),
    extensions: [],
    clock: systemClock,
    newId: () => crypto.randomUUID(),
    random: Math.random,
    ...deps,
  };
}
