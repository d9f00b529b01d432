import type { AgentEvent, Prompt, SessionPage, SessionQuery } from "@halyard/core";
import type { OutputOf, RunEvents, RunOptions, RunResult, SessionOptions } from "@halyard/session";
import type { Schema } from "@halyard/tools";
import { FEATURES, type FeatureMethods } from "./features/index.js";
import { type Listener, Listeners } from "./listeners.js";
import { type AgentOptions, checkAgentOptions, checkSessionOptions } from "./options.js";
import { located, type Session } from "./session.js";
import { AgentWiring } from "./wiring.js";

/** One agent serves any number of sessions and tenants at once. */
export interface Agent extends FeatureMethods, AsyncDisposable {
  /** Runs a prompt in a new session. Rejects with `AgentError` if the run fails. */
  run<const S extends Schema | undefined = undefined>(
    prompt: Prompt,
    options?: RunOptions<S>,
  ): Promise<RunResult<OutputOf<S>>>;
  /** Like `run`, as events. Leaving the loop cancels the run. */
  stream<const S extends Schema | undefined = undefined>(
    prompt: Prompt,
    options?: RunOptions<S>,
  ): RunEvents<RunResult<OutputOf<S>>>;
  /** A conversation of several runs. */
  session(options?: SessionOptions): Session;
  readonly sessions: {
    list(query?: Partial<SessionQuery>): Promise<SessionPage>;
    delete(session: { readonly id: string; readonly tenant?: string | undefined }): Promise<void>;
  };
  /** Hears one type of event from every run. Returns a function that stops listening. */
  on<Type extends AgentEvent["type"]>(type: Type, listener: Listener<Type>): () => void;
  /** Aborts live runs, and ends every process that they started. */
  close(): Promise<void>;
}

/** Checks the options at once. Nothing is read, loaded or connected until the first run. */
export function createAgent(options: AgentOptions = {}): Agent {
  checkAgentOptions(options);
  const listeners = new Listeners();
  const wiring = new AgentWiring(options, [listeners.extension]);
  const { hub } = wiring;
  let closing: Promise<void> | undefined;
  const close = (): Promise<void> => (closing ??= wiring.close().finally(() => listeners.clear()));

  const featureMethods: FeatureMethods = Object.assign({}, ...FEATURES.map((feature) => feature.methods?.(wiring)));

  return {
    ...featureMethods,
    run: (prompt, runOptions) => hub.oneShot(runOptions?.requestId).run(prompt, runOptions),
    stream: (prompt, runOptions) => hub.oneShot(runOptions?.requestId).stream(prompt, runOptions),
    session(sessionOptions = {}) {
      checkSessionOptions(sessionOptions);
      return hub.session(located(sessionOptions, hub));
    },
    sessions: {
      list: (query) => hub.list(query),
      delete: ({ id, tenant = "" }) => hub.delete({ id, tenant }),
    },
    on: (type, listener) => listeners.add(type, listener),
    close,
    [Symbol.asyncDispose]: close,
  };
}
