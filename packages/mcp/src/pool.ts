import type { RunScope } from "@halyard/core";
import { Connection } from "./connection.js";
import type { CredentialStore, McpClientOptions } from "./options.js";
import type { Server } from "./servers.js";

const DEFAULT_MAX_CONNECTIONS = 100;

interface Pooled {
  readonly connection: Connection;
  readonly holders: Set<RunScope>;
}

/** One agent's connections. Sessions share one only if their tenant and all that it depends on are the same. */
export class ConnectionPool {
  readonly #options: McpClientOptions;
  readonly #credentials: CredentialStore;
  /** Least recently used first. */
  readonly #pooled = new Map<string, Pooled>();
  readonly #closing = new Set<Promise<void>>();
  readonly #serverIds = new WeakMap<object, number>();
  #nextServerId = 0;
  #isClosed = false;

  constructor(options: McpClientOptions) {
    this.#options = options;
    this.#credentials = options.oauth?.credentials ?? new Map<string, string>();
  }

  /** The connection to a server, if there is one already. */
  find(server: Server): Connection | undefined {
    return this.#pooled.get(this.#keyOf(server))?.connection;
  }

  /** Keeps a connection open until the run ends. Gives nothing if the pool is full of those in use. */
  hold(server: Server, run: RunScope): Connection | undefined {
    const key = this.#keyOf(server);
    const pooled = this.#pooled.get(key) ?? this.#add(server, run);
    if (!pooled) return undefined;
    this.#pooled.delete(key);
    this.#pooled.set(key, pooled);
    pooled.holders.add(run);
    run.onClose(() => pooled.holders.delete(run));
    return pooled.connection;
  }

  async close(): Promise<void> {
    this.#isClosed = true;
    for (const key of this.#pooled.keys()) this.#remove(key);
    await Promise.all(this.#closing);
  }

  #add(server: Server, { deps: { clock } }: RunScope): Pooled | undefined {
    if (this.#isClosed) return undefined;
    if (this.#pooled.size >= (this.#options.maxConnections ?? DEFAULT_MAX_CONNECTIONS)) {
      const idle = [...this.#pooled].find(([, { holders }]) => holders.size === 0);
      if (!idle) return undefined;
      this.#remove(idle[0]);
    }
    const connection = new Connection(server, { options: this.#options, credentials: this.#credentials, clock });
    return { connection, holders: new Set() };
  }

  #remove(key: string): void {
    const closing = this.#pooled.get(key)?.connection.close();
    this.#pooled.delete(key);
    if (!closing) return;
    this.#closing.add(closing);
    void closing.then(() => this.#closing.delete(closing));
  }

  #keyOf({ name, tenant, config, process }: Server): string {
    if (config.type !== "in_process") {
      const startsProcess = "command" in config || config.headersHelper !== undefined;
      return JSON.stringify([name, tenant, config, startsProcess && process]);
    }
    const { server, ...rest } = config;
    if (!this.#serverIds.has(server)) this.#serverIds.set(server, this.#nextServerId++);
    // An instance takes one connection, so tenants have to share it.
    return JSON.stringify([name, typeof server === "function" && tenant, rest, this.#serverIds.get(server)]);
  }
}
