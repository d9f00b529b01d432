import type { Awaitable, Env, JsonObject, Spawn } from "@halyard/core";

/** A server's question to the user: a form to fill in, or a page to visit. */
export type Elicitation = {
  readonly server: string;
  readonly tenant: string;
  /** Missing if several sessions of the tenant have calls at the server, which does not say whose this is. */
  readonly sessionId: string | undefined;
  readonly message: string;
} & ({ readonly mode: "form"; readonly requestedSchema: JsonObject } | { readonly mode: "url"; readonly url: string });

export interface ElicitationAnswer {
  readonly action: "accept" | "decline" | "cancel";
  /** Fields that are left out get the form's defaults. */
  readonly content?: Readonly<Record<string, string | number | boolean | string[]>> | undefined;
}

export interface AuthorizationRequest {
  readonly server: string;
  readonly tenant: string;
  /** The page to send the user to. */
  readonly url: string;
  readonly redirectUrl: string;
}

export interface CredentialStore {
  get(key: string): Awaitable<string | undefined>;
  set(key: string, value: string): unknown;
}

export interface McpOAuthSettings {
  /** Sends the user to `url`, and gives the whole address that they were redirected to. */
  readonly authorize?:
    | ((request: AuthorizationRequest, options: { readonly signal: AbortSignal }) => Awaitable<string | URL>)
    | undefined;
  /** Default: `http://localhost:<callbackPort>/callback`, on port 3118 if the server's entry names none. */
  readonly redirectUrl?: string | undefined;
  /** Where the host's client ID metadata document is, for servers that take one in place of registration. */
  readonly clientMetadataUrl?: string | undefined;
  /** Keeps tokens, under a key for each tenant and server. Default: in memory. */
  readonly credentials?: CredentialStore | undefined;
}

export interface McpSettings {
  /** Without it, and without a hook that answers, a server's question is cancelled. */
  readonly onElicitation?:
    | ((elicitation: Elicitation, options: { readonly signal: AbortSignal }) => Awaitable<ElicitationAnswer>)
    | undefined;
  readonly oauth?: McpOAuthSettings | undefined;
  /** How long after a server is first started requests wait for its tools. Default: 5,000. */
  readonly startupWaitMs?: number | undefined;
  /** When an attempt to connect is given up. Default: 30,000. */
  readonly connectTimeoutMs?: number | undefined;
  /** For the whole agent. Default: 100. */
  readonly maxConnections?: number | undefined;
  /** Default: "auto", which defers them when they are many. */
  readonly deferTools?: boolean | "auto" | undefined;
}

export interface McpClientOptions extends McpSettings {
  /** Starts stdio servers and header helpers, such as `spawnLocal` from halyard/coding. */
  readonly spawn: Spawn;
  /** What `${VAR}` can see, given the session's own variables, such as `childEnv` from halyard/coding. */
  readonly environment: (overrides: Env) => Env;
}
