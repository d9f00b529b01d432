import type { Env, PermissionRules, QueryDeps, RequestSettings, SessionSetup, Store } from "@halyard/core";
import type { Infer, Schema, ToolRegistry } from "@halyard/tools";

export interface HubConfig {
  /** Called at each run, so that what it loads is paid for only then. */
  readonly deps: () => Promise<QueryDeps>;
  readonly tools: ToolRegistry;
  readonly newId: () => string;
  readonly settings: RequestSettings;
  readonly maxTurns?: number | undefined;
  /** Without one, sessions are kept in memory. */
  readonly store?: Store | undefined;
  readonly cwd: string;
  readonly env?: Env | undefined;
}

export interface SessionOptions {
  /** A known id continues that session. */
  readonly id?: string | undefined;
  readonly tenant?: string | undefined;
  /** JSON for the session's tools. It is logged, like `cwd` and `permissions`. */
  readonly context?: unknown;
  readonly cwd?: string | undefined;
  /** Never logged: give it again when you resume in another process. */
  readonly env?: Env | undefined;
  readonly permissions?: PermissionRules | undefined;
}

export interface RunOptions<S extends Schema | undefined = undefined> {
  readonly signal?: AbortSignal | undefined;
  /** The final answer is validated against it, and returned as `output`. */
  readonly outputSchema?: S;
  /** Sending the same one again gives the first request's result, and runs nothing twice. */
  readonly requestId?: string | undefined;
  /** Who is asking, for the log. */
  readonly by?: string | undefined;
}

/** Who is acting, for the log. */
export interface ActorOptions {
  readonly by?: string | undefined;
}

export type OutputOf<S> = S extends undefined ? undefined : Infer<S>;

/** What the options say of the session's setup, as it is logged. */
export function setupIn({ cwd, context, permissions }: SessionOptions): Partial<SessionSetup> {
  if (context === undefined && permissions === undefined) return cwd === undefined ? {} : { cwd };
  return JSON.parse(JSON.stringify({ cwd, context, permissions }));
}

/** The logged setup with what the host gives now laid over it, list by list, so that a new allow drops no deny. */
export function mergedSetup(cwd: string, logged: SessionSetup | undefined, given: Partial<SessionSetup>): SessionSetup {
  const permissions = given.permissions && { ...logged?.permissions, ...given.permissions };
  return { cwd, ...logged, ...given, ...(permissions && { permissions }) };
}
