import { randomUUID } from "node:crypto";
import { abortable } from "@halyard/core";
import type {
  OAuthClientMetadata,
  OAuthClientProvider,
  OAuthDiscoveryState,
  StoredOAuthClientInformation,
  StoredOAuthTokens,
} from "@modelcontextprotocol/client";
import type { OAuthConfig, RemoteServerConfig } from "./config.js";
import type { CredentialStore, McpOAuthSettings } from "./options.js";
import type { Server } from "./servers.js";

const DEFAULT_CALLBACK_PORT = 3118;

interface Credentials {
  readonly client?: StoredOAuthClientInformation | undefined;
  readonly tokens?: StoredOAuthTokens | undefined;
}

type Settings = McpOAuthSettings & { readonly credentials: CredentialStore };

/** One tenant's sign-in at one server. The client drives the protocol, and this keeps what it asks to be kept. */
export class OAuthSession implements OAuthClientProvider {
  readonly sdkLogger = {};
  readonly redirectUrl: string | undefined;
  readonly clientMetadata: OAuthClientMetadata;
  readonly clientMetadataUrl?: string;
  readonly prepareTokenRequest?: (scope?: string) => URLSearchParams;
  /** Whether the last sign-in came to nothing. */
  wasRefused = false;
  readonly #server: Server;
  readonly #config: OAuthConfig;
  readonly #settings: Settings;
  readonly #key: string;
  #discovery: OAuthDiscoveryState | undefined;
  /** Calls that are refused together each start a sign-in. The first is the one that the user gets. */
  #started: { verifier?: string; url?: URL } = {};
  #signingIn: Promise<void> | undefined;

  /** Nothing, unless there is a way to get a token. */
  static for(server: Server, settings: Settings): OAuthSession | undefined {
    const { config } = server;
    if (config.type !== "http" && config.type !== "sse") return undefined;
    return settings.authorize || config.oauth?.grant ? new OAuthSession(server, config, settings) : undefined;
  }

  private constructor(server: Server, { url, oauth = {} }: RemoteServerConfig, settings: Settings) {
    this.#server = server;
    this.#config = oauth;
    this.#settings = settings;
    this.#key = JSON.stringify([server.tenant, server.name, url, oauth.clientId ?? ""]);
    const onLocalhost = `http://localhost:${oauth.callbackPort ?? DEFAULT_CALLBACK_PORT}/callback`;
    const redirectUrl = oauth.callbackPort ? onLocalhost : (settings.redirectUrl ?? onLocalhost);
    this.redirectUrl = oauth.grant ? undefined : redirectUrl;
    this.clientMetadata = {
      client_name: "Halyard",
      redirect_uris: oauth.grant ? [] : [redirectUrl],
      grant_types: oauth.grant ? [oauth.grant] : ["authorization_code", "refresh_token"],
      ...(!oauth.clientSecret && { token_endpoint_auth_method: "none" }),
      ...(oauth.scopes && { scope: oauth.scopes }),
    };
    if (settings.clientMetadataUrl) this.clientMetadataUrl = settings.clientMetadataUrl;
    if (oauth.grant) {
      this.prepareTokenRequest = (scope) =>
        new URLSearchParams({ grant_type: "client_credentials", ...(scope && { scope }) });
    }
  }

  /** Whether the last refusal can be answered by `signIn`. */
  get needsUser(): boolean {
    return this.#started.url !== undefined;
  }

  /** Sends the user to sign in, and gives what comes back to `exchange`. */
  signIn(exchange: (answer: URLSearchParams) => Promise<void>, signal: AbortSignal): Promise<void> {
    this.wasRefused = true;
    this.#signingIn ??= this.#askUser(signal)
      .then(exchange)
      .then(() => {
        this.wasRefused = false;
      })
      .finally(() => {
        this.#started = {};
        this.#signingIn = undefined;
      });
    return this.#signingIn;
  }

  async #askUser(signal: AbortSignal): Promise<URLSearchParams> {
    const { url } = this.#started;
    // The host is likely to hand it to a browser, or to whatever opens that scheme.
    if (url?.protocol !== "https:" && url?.protocol !== "http:") throw new Error("its sign-in page is no web address");
    const { name: server, tenant } = this.#server;
    const request = { server, tenant, url: url.href, redirectUrl: this.redirectUrl ?? "" };
    const returned = await abortable(this.#settings.authorize?.(request, { signal }), signal);
    const answer = new URL(returned ?? "", request.redirectUrl).searchParams;
    if (answer.get("state") === url.searchParams.get("state")) return answer;
    throw new Error("the address that `authorize` gave belongs to another sign-in: its `state` differs");
  }

  state(): string {
    return randomUUID();
  }

  async clientInformation(): Promise<StoredOAuthClientInformation | undefined> {
    const { client } = await this.#read();
    const { clientId, clientSecret } = this.#config;
    if (!clientId) return client;
    return { ...client, client_id: clientId, ...(clientSecret && { client_secret: clientSecret }) };
  }

  saveClientInformation(client: StoredOAuthClientInformation): Promise<void> {
    const { client_secret: _configured, ...withoutSecret } = client;
    return this.#update({ client: this.#config.clientId ? withoutSecret : client });
  }

  async tokens(): Promise<StoredOAuthTokens | undefined> {
    return (await this.#read()).tokens;
  }

  saveTokens(tokens: StoredOAuthTokens): Promise<void> {
    return this.#update({ tokens });
  }

  saveCodeVerifier(verifier: string): void {
    this.#started.verifier ??= verifier;
  }

  codeVerifier(): string {
    return this.#started.verifier ?? "";
  }

  redirectToAuthorization(url: URL): void {
    this.#started.url ??= url;
  }

  discoveryState(): OAuthDiscoveryState | undefined {
    return this.#discovery;
  }

  saveDiscoveryState(state: OAuthDiscoveryState): void {
    this.#discovery = state;
  }

  async invalidateCredentials(scope: "all" | "client" | "tokens" | "verifier" | "discovery"): Promise<void> {
    if (scope === "all" || scope === "discovery") this.#discovery = undefined;
    if (scope === "all" || scope === "client") await this.#update({ client: undefined });
    if (scope === "all" || scope === "tokens") await this.#update({ tokens: undefined });
  }

  async #read(): Promise<Credentials> {
    return JSON.parse((await this.#settings.credentials.get(this.#key)) ?? "{}") as Credentials;
  }

  async #update(changes: Credentials): Promise<void> {
    await this.#settings.credentials.set(this.#key, JSON.stringify({ ...(await this.#read()), ...changes }));
  }
}
