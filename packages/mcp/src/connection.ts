import { abortable, type Clock, type RunScope, systemClock } from "@halyard/core";
import { type Client, ProtocolErrorCode, type RequestOptions, SdkErrorCode } from "@modelcontextprotocol/client";
import { type Catalog, readCatalog } from "./catalog.js";
import { answerElicitation, type Caller } from "./elicitation.js";
import { type Handshake, isUnauthorized, Link, LinkEnded, type LinkOwner, reasonOf, statusOf } from "./link.js";
import { OAuthSession } from "./oauth.js";
import type { CredentialStore, McpClientOptions } from "./options.js";
import type { Server } from "./servers.js";
import { STREAM_ENDED } from "./transports/http.js";
import { waitAtMost } from "./waiting.js";

const DEFAULT_STARTUP_WAIT_MS = 5000;
const DEFAULT_CONNECT_TIMEOUT_MS = 30_000;
const DEFAULT_IDLE_TIMEOUT_MS = 30 * 60_000;
const REFRESH_WAIT_MS = 1000;
const REFRESH_PAUSE_MS = 200;
const FIRST_RETRY_MS = 1000;
const MAX_RETRY_MS = 5 * 60_000;
const OUTPUT_TAIL_CHARS = 8000;
/** One to get a token, and one for a wider scope. */
const MAX_SIGN_INS = 2;

export interface ConnectionHost {
  readonly options: McpClientOptions;
  readonly credentials: CredentialStore;
  readonly clock: Clock;
}

/** A server as the runs that share it see it: what it offers outlasts any one link to it. */
export class Connection {
  readonly server: Server;
  catalog: Catalog | undefined;
  /** The end of what its process has printed on stderr. */
  stderr = "";
  /** While there is one, what the server offers is about to change. It never rejects, and is soon over. */
  settling: Promise<void> | undefined;

  readonly #host: ConnectionHost;
  readonly #oauth: OAuthSession | undefined;
  readonly #closed = new AbortController();
  readonly #callers = new Set<Caller>();
  /** Also those that are still opening, or winding down. */
  readonly #links = new Set<Link>();
  #link: Link | undefined;
  #connecting: Promise<Link> | undefined;
  #failure: { readonly reason: string; readonly needsAuth: boolean; readonly retryAt: number } | undefined;
  #failures = 0;
  #isStale = false;
  #isRefreshing = false;

  constructor(server: Server, host: ConnectionHost) {
    this.server = server;
    this.#host = host;
    this.#oauth = OAuthSession.for(server, { ...host.options.oauth, credentials: host.credentials });
    this.#settleWithin(host.options.startupWaitMs ?? DEFAULT_STARTUP_WAIT_MS, this.#connected());
  }

  get status(): "connected" | "connecting" | "failed" | "needs_auth" {
    if (this.#live) return "connected";
    if (this.#oauth?.needsUser) return "needs_auth";
    if (this.#connecting) return "connecting";
    return this.#failure?.needsAuth ? "needs_auth" : "failed";
  }

  /** Why it is down. */
  get problem(): string | undefined {
    return this.#live ? undefined : (this.#failure?.reason ?? this.#link?.endedBecause);
  }

  get #live(): Link | undefined {
    return this.#link?.endedBecause === undefined ? this.#link : undefined;
  }

  /** Connects again in the background, if it is down and has waited long enough. Nobody waits for that. */
  revive(): void {
    if (this.#live || this.#connecting || this.#host.clock.now() < (this.#failure?.retryAt ?? 0)) return;
    this.#connected().catch(() => {});
  }

  /** Resolves when the attempt to connect that is under way has ended, either way. */
  async attempted(): Promise<void> {
    await this.#connecting?.catch(() => {});
  }

  /** Connects first if need be. A request is made again only if the server has refused it unseen. */
  async request<Result>(
    run: RunScope,
    signal: AbortSignal,
    work: (client: Client, options: RequestOptions) => Promise<Result>,
  ): Promise<Result> {
    const { name, config } = this.server;
    const options = {
      signal,
      timeout: config.timeout ?? DEFAULT_IDLE_TIMEOUT_MS,
      resetTimeoutOnProgress: !config.timeout,
    };
    const caller = { run, signal };
    for (let signIns = 0, hasRenewed = false; ; ) {
      const link = await abortable(this.#connected(), signal).catch((cause: unknown) => {
        signal.throwIfAborted();
        throw new Error(`The MCP server "${name}" is not connected, so nothing was sent: ${this.problem}`, { cause });
      });
      this.#callers.add(caller);
      try {
        return await link.use((client) => work(client, options));
      } catch (error) {
        signal.throwIfAborted();
        const isForgotten = link.client.transport?.sessionId && [400, 404].includes(statusOf(error) as number);
        // A new link also runs the header helper again.
        const hasOldHeaders = "url" in config && config.headersHelper && statusOf(error) === 401;
        if (this.#oauth?.needsUser && isUnauthorized(error) && signIns++ < MAX_SIGN_INS) {
          await abortable(this.#signIn(link), signal);
        } else if ((isForgotten || hasOldHeaders) && !hasRenewed) {
          hasRenewed = true;
          link.retire("it no longer accepts this session");
        } else {
          throw requestError(name, error, options.timeout);
        }
      } finally {
        this.#callers.delete(caller);
      }
    }
  }

  async close(): Promise<void> {
    this.#closed.abort(new Error("the connection was closed"));
    await Promise.all([...this.#links].map((link) => link.close("the connection was closed")));
  }

  #connected(): Promise<Link> {
    if (this.#live) return Promise.resolve(this.#live);
    this.#connecting ??= this.#connect().finally(() => {
      this.#connecting = undefined;
      if (this.#isStale) this.#onListChanged();
    });
    return this.#connecting;
  }

  async #connect(): Promise<Link> {
    // Over HTTP a probe is cheap, and a server of both kinds may offer less to an older client.
    const handshakes: Handshake[] = this.server.config.type === "http" ? ["auto", "legacy"] : ["legacy", "auto"];
    try {
      for (let signIns = 0; ; ) {
        this.#closed.signal.throwIfAborted();
        const link = new Link(this.#linkOwner(), handshakes[0] as Handshake, (ended) => this.#links.delete(ended));
        this.#links.add(link);
        try {
          return await this.#open(link);
        } catch (error) {
          void link.close(reasonOf(error));
          if (this.#oauth?.needsUser && signIns++ < MAX_SIGN_INS) await this.#signIn(link);
          else if (isVersionProblem(error) && handshakes.length > 1) handshakes.shift();
          else throw error;
        }
      }
    } catch (error) {
      const needsAuth = isUnauthorized(error) || this.#oauth?.wasRefused === true;
      const delayMs = Math.min(FIRST_RETRY_MS * 2 ** this.#failures++, MAX_RETRY_MS);
      const advice = needsAuth && !this.#oauth ? ". Check its `headers`, or set `mcp.oauth.authorize` to sign in" : "";
      const retryAt = this.#host.clock.now() + (needsAuth ? MAX_RETRY_MS : delayMs);
      this.#failure = { reason: reasonOf(error) + advice, needsAuth, retryAt };
      throw error;
    }
  }

  async #open(link: Link): Promise<Link> {
    const timeoutMs = this.#host.options.connectTimeoutMs ?? DEFAULT_CONNECT_TIMEOUT_MS;
    const giveUp = (): void => void link.close(`it was not ready within ${timeoutMs} ms`);
    const cancelTimer = this.#host.clock.setTimer(timeoutMs, giveUp);
    try {
      // The client's own limit is set later than ours, which covers every step.
      await link.open(2 * timeoutMs);
      await this.#list(link, 2 * timeoutMs);
    } finally {
      cancelTimer();
    }
    this.#link = link;
    this.#failure = undefined;
    this.#failures = 0;
    return link;
  }

  async #signIn(link: Link): Promise<void> {
    await this.#oauth?.signIn((answer) => link.finishAuth(answer), this.#closed.signal);
  }

  async #list(link: Link, timeoutMs: number): Promise<void> {
    this.#isStale = false;
    const catalog = await link.use((client) => readCatalog(client, { timeout: timeoutMs }));
    if (JSON.stringify(catalog) !== JSON.stringify(this.catalog)) this.catalog = catalog;
  }

  #onListChanged(): void {
    this.#isStale = true;
    if (this.#live && !this.#isRefreshing) this.#settleWithin(REFRESH_WAIT_MS, this.#refresh());
  }

  async #refresh(): Promise<void> {
    this.#isRefreshing = true;
    for (let link = this.#live; link && this.#isStale; link = this.#live) {
      // If the list cannot be had, the last one stands.
      await this.#list(link, DEFAULT_CONNECT_TIMEOUT_MS).catch(() => {});
      // A server that reports a change at every listing must not keep the host busy.
      if (this.#isStale) await systemClock.sleep(REFRESH_PAUSE_MS, this.#closed.signal).catch(() => {});
    }
    this.#isRefreshing = false;
  }

  #settleWithin(limitMs: number, work: Promise<unknown>): void {
    const settling = waitAtMost(limitMs, work, this.#host.clock).then(() => {
      if (this.settling === settling) this.settling = undefined;
    });
    this.settling = settling;
  }

  #linkOwner(): LinkOwner {
    const { spawn, onElicitation } = this.#host.options;
    return {
      server: this.server,
      spawn,
      authProvider: this.#oauth,
      onOutput: (text) => {
        this.stderr = (this.stderr + text).slice(-OUTPUT_TAIL_CHARS);
      },
      onListChanged: () => this.#onListChanged(),
      onElicitation: (params, signal) =>
        answerElicitation({ server: this.server.name, params, signal }, [...this.#callers], onElicitation),
    };
  }
}

function isVersionProblem(error: unknown): boolean {
  const { code } = (error ?? {}) as { code?: unknown };
  return code === ProtocolErrorCode.UnsupportedProtocolVersion || code === SdkErrorCode.EraNegotiationFailed;
}

function requestError(server: string, cause: unknown, timeoutMs: number): Error {
  const { code, status } = (cause ?? {}) as { code?: unknown; status?: number };
  const isTimeout = code === SdkErrorCode.RequestTimeout;
  const isLost = cause instanceof LinkEnded || cause instanceof TypeError || code === STREAM_ENDED;
  const reason = isTimeout ? `it gave no answer within ${timeoutMs} ms` : reasonOf(cause);
  const isUnknown = isTimeout || isLost || code === SdkErrorCode.ConnectionClosed || (status ?? 0) >= 500;
  const outcome = isUnknown ? "\nThe request may have run, and its outcome is unknown. It was not sent again." : "";
  return new Error(`The MCP server "${server}" failed: ${reason}${outcome}`, { cause });
}
