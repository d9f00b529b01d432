import { AgentError, type ConfigLayer, type LogSource, type QueryParams, type SessionKey } from "@halyard/core";
import type { Schema } from "@halyard/tools";
import type { SessionHub } from "./hub.js";
import type { SessionOptions } from "./options.js";
import type { KeptView } from "./view-cache.js";

/** How a child's runs differ from those of its agent. */
export interface ChildParams extends Pick<QueryParams, "parent" | "maxTurns" | "extensions" | "options"> {
  readonly parentId: string;
  readonly settings?: QueryParams["settings"] | undefined;
}

/** One caller's way to a session. A web server makes one for each request. */
export interface Handle extends LogSource {
  readonly hub: SessionHub;
  readonly keyText: string;
  readonly options: SessionOptions;
  /** Nothing is kept in this process after a run. */
  readonly isOneShot: boolean;
  readonly child?: ChildParams | undefined;
  readonly layers: Set<ConfigLayer>;
  /** Keeps an unnamed session alive while detached work is done on it. */
  owner?: object;
  kept?: KeptView;
  /** The log holds only a schema's JSON form, which has lost its refinements. */
  outputSchema?: Schema | undefined;
}

export function sessionNotFound({ id }: SessionKey): AgentError {
  return new AgentError("session_not_found", `There is no session "${id}". Check its id, tenant and store.`);
}

export function notForChildren({ id }: SessionKey, parentId: string): AgentError {
  return new AgentError("invalid_option", `Session ${id} is a subagent's. Go through its parent, ${parentId}.`);
}
