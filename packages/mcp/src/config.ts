interface CommonConfig {
  /** The most that one call may take, in milliseconds. Default: 30 minutes without word of progress. */
  readonly timeout?: number | undefined;
  /** Its tools are never deferred. */
  readonly alwaysLoad?: boolean | undefined;
}

export interface StdioServerConfig extends CommonConfig {
  readonly type?: "stdio" | undefined;
  readonly command: string;
  readonly args?: readonly string[] | undefined;
  readonly env?: Readonly<Record<string, string>> | undefined;
}

export interface OAuthConfig {
  /** Without one, the client registers itself. */
  readonly clientId?: string | undefined;
  readonly clientSecret?: string | undefined;
  /** Makes the redirect go to `http://localhost:<port>/callback`. */
  readonly callbackPort?: number | undefined;
  /** Separated by spaces. For a server that names none itself. */
  readonly scopes?: string | undefined;
  /** "client_credentials" signs in as the client itself, with no person. */
  readonly grant?: "authorization_code" | "client_credentials" | undefined;
}

export interface RemoteServerConfig extends CommonConfig {
  readonly type: "http" | "streamable-http" | "sse" | "ws";
  readonly url: string;
  readonly headers?: Readonly<Record<string, string>> | undefined;
  /** A shell command that prints more headers as a JSON object. It runs at each connection. */
  readonly headersHelper?: string | undefined;
  /** Not for "ws". */
  readonly oauth?: OAuthConfig | undefined;
}

/** An `McpServer` or a `Server` of the MCP SDK, version 1 or 2. */
export interface InProcessServer {
  connect(transport: never): Promise<void>;
}

export interface InProcessServerConfig extends CommonConfig {
  readonly type: "in_process";
  /** An instance serves all tenants of one agent. A function makes one for each tenant. */
  readonly server: InProcessServer | ((owner: { readonly tenant: string }) => InProcessServer);
}

/** An entry of `mcpServers`, as in .mcp.json. */
export type McpServerConfig = StdioServerConfig | RemoteServerConfig | InProcessServerConfig;
