import { abortable, type ConfigLayer, configOf, haveSameItems, type RunScope, warning } from "@halyard/core";
import type { Connection } from "./connection.js";
import type { McpClientOptions } from "./options.js";
import type { ConnectionPool } from "./pool.js";
import { type Configured, configuredServers } from "./servers.js";
import { diagnosticsOf, type McpServerStatus, statusOf } from "./status.js";

const POOL_FULL = "every connection of the agent is in use: raise `mcp.maxConnections`";

/** The servers of one run. */
export class RunServers {
  /** Until this is set it only looks at the pool, so that inspecting a project runs none of its commands. */
  mayConnect = false;
  readonly #run: RunScope;
  readonly #pool: ConnectionPool;
  readonly #options: McpClientOptions;
  readonly #held = new Map<Configured, Connection>();
  readonly #warned = new Set<string>();
  #layers: readonly ConfigLayer[] = [];
  #configured: readonly Configured[] = [];

  constructor(run: RunScope, pool: ConnectionPool, options: McpClientOptions) {
    this.#run = run;
    this.#pool = pool;
    this.#options = options;
  }

  /** Sorted by name. Starts those that are due, and waits for none. */
  connections(): Connection[] {
    const layers = configOf(this.#run);
    if (!haveSameItems(layers, this.#layers)) {
      this.#layers = layers;
      this.#configured = configuredServers(layers, this.#run, this.#options.environment);
      this.#held.clear();
    }
    return this.#configured.flatMap((configured) => this.#connectionOf(configured) ?? []);
  }

  /** The same, after a short wait for those that have just been started or are listing their tools again. */
  async settled(): Promise<Connection[]> {
    const connections = this.connections();
    const settling = connections.flatMap((connection) => connection.settling ?? []);
    if (settling.length > 0) await abortable(Promise.all(settling), this.#run.signal);
    for (const configured of this.#configured) {
      const connection = this.#held.get(configured);
      for (const diagnostic of diagnosticsOf(configured, connection)) this.warn(configured.name, diagnostic);
      if (connection?.status === "connecting" && !connection.catalog) {
        this.warn(configured.name, "it is not ready yet, so its tools will come later");
      }
    }
    return connections;
  }

  async status(): Promise<McpServerStatus[]> {
    await this.settled();
    return this.#configured.map((configured) => statusOf(configured, this.#connectionOf(configured)));
  }

  /** Once per run. */
  warn(server: string, diagnostic: string): void {
    const message = `MCP server "${server}": ${diagnostic}`;
    if (this.#warned.has(message)) return;
    this.#warned.add(message);
    this.#run.emit(warning("mcp_server", message));
  }

  #connectionOf(configured: Configured): Connection | undefined {
    if (!configured.server) return undefined;
    if (!this.mayConnect) return this.#pool.find(configured.server);
    const held = this.#held.get(configured);
    if (held) return held;
    const connection = this.#pool.hold(configured.server, this.#run);
    if (connection) this.#held.set(configured, connection);
    else this.warn(configured.name, POOL_FULL);
    connection?.revive();
    return connection;
  }
}
