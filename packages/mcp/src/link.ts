import { abortable, messageOf } from "@halyard/core";
import {
  Client,
  type ElicitRequestParams,
  type ElicitResult,
  type Transport,
  UnauthorizedError,
} from "@modelcontextprotocol/client";
import { MAX_PAGES } from "./catalog.js";
import { clipped } from "./limits.js";
import type { TransportContext } from "./transports/context.js";
import { createTransport } from "./transports/index.js";

/** "legacy" opens with `initialize`. "auto" first asks whether the server speaks the protocol of 2026. */
export type Handshake = "legacy" | "auto";

export interface LinkOwner extends Omit<TransportContext, "signal" | "fail"> {
  onListChanged(): void;
  onElicitation(params: ElicitRequestParams, signal: AbortSignal): Promise<ElicitResult>;
}

/** One life of a connection: a client on a transport. Once it has ended, another takes its place. */
export class Link {
  readonly client: Client;
  /** Why it takes no more requests. */
  endedBecause: string | undefined;
  readonly #owner: LinkOwner;
  readonly #ended = new AbortController();
  readonly #onEnded: (link: Link) => void;
  #transport: Promise<Transport> | undefined;
  #closing: Promise<void> | undefined;
  #requests = 0;

  constructor(owner: LinkOwner, mode: Handshake, onEnded: (link: Link) => void) {
    this.#owner = owner;
    this.#onEnded = onEnded;
    const onChange = { autoRefresh: false, debounceMs: 0, onChanged: () => owner.onListChanged() };
    this.client = new Client(
      { name: "halyard", version: "0.1.0" },
      {
        capabilities: { elicitation: { form: { applyDefaults: true }, url: {} } },
        listChanged: { tools: onChange, prompts: onChange, resources: onChange },
        listMaxPages: MAX_PAGES,
        versionNegotiation: { mode },
        logger: {},
      },
    );
    this.client.setRequestHandler("elicitation/create", ({ params }, { mcpReq }) =>
      owner.onElicitation(params, mcpReq.signal),
    );
  }

  async open(timeoutMs: number): Promise<void> {
    const { signal } = this.#ended;
    this.#transport = createTransport({ ...this.#owner, signal, fail: (reason) => void this.close(reason) });
    const transport = await abortable(this.#transport, signal);
    await abortable(this.client.connect(transport, { timeout: timeoutMs }), signal);
    // Not before now: the client closes when its handshake fails, which would hide the cause.
    this.client.onclose = () => void this.close("it closed the connection");
    void this.client.autoOpenedSubscription?.closed.then(() => this.retire("it stopped reporting changes"));
  }

  async use<Result>(work: (client: Client) => Promise<Result>): Promise<Result> {
    this.#requests++;
    try {
      return await abortable(work(this.client), this.#ended.signal);
    } finally {
      if (--this.#requests === 0 && this.endedBecause !== undefined) void this.close(this.endedBecause);
    }
  }

  async finishAuth(answer: URLSearchParams): Promise<void> {
    const transport = (await this.#transport) as { finishAuth?(answer: URLSearchParams): Promise<void> };
    await transport.finishAuth?.(answer);
  }

  /** Takes no more requests, and closes once those under way have had their own answers. */
  retire(reason: string): void {
    this.endedBecause ??= reason;
    if (this.#requests === 0) void this.close(reason);
  }

  /** Fails what is under way at once. Resolves when no process or socket is left. */
  close(reason: string): Promise<void> {
    this.endedBecause ??= reason;
    this.#closing ??= Promise.resolve(this.#transport)
      .then((transport) => transport?.close())
      .catch(() => {})
      .then(() => this.#onEnded(this));
    this.#ended.abort(new LinkEnded(reason));
    return this.#closing;
  }
}

export class LinkEnded extends Error {}

export function isUnauthorized(error: unknown): boolean {
  return error instanceof UnauthorizedError || statusOf(error) === 401;
}

export function statusOf(error: unknown): unknown {
  const { status, code } = (error ?? {}) as { status?: unknown; code?: unknown };
  return status ?? code;
}

/** With the cause that `fetch` keeps behind "fetch failed". */
export function reasonOf(error: unknown): string {
  const status = (error as { status?: unknown } | undefined)?.status;
  const detail =
    error instanceof TypeError && error.cause ? messageOf(error.cause) : status && `HTTP ${Number(status)}`;
  return clipped(messageOf(error), 2000) + (typeof detail === "string" ? ` (${detail})` : "");
}
