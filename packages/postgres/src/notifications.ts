import type { PostgresPool } from "./database.js";

/** What the store uses of a `Client` from `pg`. */
interface ListeningClient {
  connect(): Promise<unknown>;
  query(text: string): Promise<unknown>;
  end(): Promise<void>;
  unref(): void;
  on(event: "notification", listener: (message: { payload?: string }) => void): void;
  on(event: "error", listener: () => void): void;
}

/** How a pool of `pg` makes its own connections. */
interface ClientSource {
  readonly Client?: new (options: unknown) => ListeningClient;
  readonly options?: unknown;
}

/** A post is announced as this and the session's key, and any other change as the key alone. */
export const POST_PREFIX = "post ";
const RECHECK_MS = 2_000;

/**
 * All watches share one connection, with the pool's settings but outside it, so that even a pool of
 * one is never starved. It closes soon after the last watch ends.
 */
export class Notifications {
  readonly #source: ClientSource;
  readonly #channel: string;
  readonly #watchers = new Map<string, Set<(mayBePost: boolean) => void>>();
  #client: ListeningClient | undefined;
  #timer: NodeJS.Timeout | undefined;

  constructor(pool: PostgresPool, channel: string) {
    this.#source = pool as ClientSource;
    this.#channel = channel;
  }

  watch(key: string, onChange: () => void, onlyPosts: boolean): () => void {
    const watcher = (mayBePost: boolean): void => {
      if (mayBePost || !onlyPosts) onChange();
    };
    const watchers = this.#watchers.get(key) ?? new Set();
    this.#watchers.set(key, watchers.add(watcher));
    if (!this.#timer) {
      this.#timer = setInterval(() => this.#recheck(), RECHECK_MS).unref();
      void this.#listen();
    }
    return () => {
      if (watchers.delete(watcher) && watchers.size === 0) this.#watchers.delete(key);
    };
  }

  /** Notifications are lost while the connection is down or behind a transaction pooler, and a dying writer sends none. */
  #recheck(): void {
    if (this.#watchers.size === 0) {
      clearInterval(this.#timer);
      this.#timer = undefined;
      this.#drop(this.#client);
      return;
    }
    if (!this.#client) void this.#listen();
    this.#wakeAll();
  }

  async #listen(): Promise<void> {
    const { Client, options } = this.#source;
    if (!Client) return;
    let client: ListeningClient | undefined;
    try {
      client = this.#client = new Client(options);
      client.on("error", () => this.#drop(client));
      client.on("notification", ({ payload = "" }) => this.#deliver(payload));
      await client.connect();
      client.unref();
      await client.query(`LISTEN "${this.#channel}"`);
    } catch {
      // The next recheck tries again, and the store's queries report what is wrong with the database.
      return this.#drop(client);
    }
    this.#wakeAll();
  }

  #deliver(payload: string): void {
    const isPost = payload.startsWith(POST_PREFIX);
    const key = isPost ? payload.slice(POST_PREFIX.length) : payload;
    for (const watcher of this.#watchers.get(key) ?? []) watcher(isPost);
  }

  #wakeAll(): void {
    for (const watchers of this.#watchers.values()) for (const watcher of watchers) watcher(true);
  }

  #drop(client: ListeningClient | undefined): void {
    if (this.#client === client) this.#client = undefined;
    client?.end().catch(() => {});
  }
}
