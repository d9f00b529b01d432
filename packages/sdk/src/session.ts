import { resolve } from "node:path";
import type { Hooks } from "@halyard/hooks";
import type { Session as BareSession, ForkOptions, SessionHub, SessionOptions } from "@halyard/session";

/** One conversation. The session package knows nothing of hooks, so they get their type here. */
export interface Session extends BareSession {
  /** Adds hooks, shaped like the `hooks` option, to this object's runs. Returns a function that removes them. */
  addHooks(hooks: Hooks): () => void;
  fork(options?: ForkOptions): Promise<Session>;
}

/** A session's relative `cwd` starts at the agent's. */
export function located(session: SessionOptions, { config }: SessionHub): SessionOptions {
  return { ...session, cwd: session.cwd && resolve(config.cwd, session.cwd) };
}
