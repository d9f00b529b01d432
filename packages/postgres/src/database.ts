import { AgentError, isRecord } from "@halyard/core";
import { migrate } from "./migrations.js";

/** What the store uses of a `Pool` from `pg`. */
export interface PostgresPool {
  query(text: string, values?: unknown[]): Promise<{ rows: unknown[] }>;
}

const SERIALIZATION_FAILURE = "40001";
const DEADLOCK = "40P01";
const MAX_ATTEMPTS = 50;

export function hasSqlState(error: unknown, ...states: readonly string[]): boolean {
  return isRecord(error) && states.includes(error.code as string);
}

/**
 * Every operation is one statement, never an open transaction: a frozen process can then hold no
 * lock, and a connection goes back to the pool at once.
 */
export class Database {
  /** Safe to write into a statement between double quotes. */
  readonly schema: string;
  readonly #pool: PostgresPool;
  #migrated: Promise<void> | undefined;

  constructor(pool: PostgresPool, schema: string) {
    if (typeof pool?.query !== "function") {
      throw new AgentError("invalid_option", "`postgresStore` needs a `Pool` from the pg package.");
    }
    if (!/^[a-z_][a-z0-9_]{0,62}$/.test(schema)) {
      throw new AgentError("invalid_option", "`schema` must be up to 63 lower-case letters, digits and underscores.");
    }
    this.#pool = pool;
    this.schema = schema;
  }

  /** `@name` in the statement stands for that table of the store's schema. */
  async query<Row>(statement: string, values: unknown[]): Promise<Row[]> {
    this.#migrated ??= migrate(this.schema, (text) => this.#send(text)).catch((error: unknown) => {
      this.#migrated = undefined;
      throw error;
    });
    await this.#migrated;
    return this.#send(statement, values) as Promise<Row[]>;
  }

  async #send(statement: string, values?: unknown[]): Promise<unknown[]> {
    const text = statement.replaceAll("@", `"${this.schema}".`);
    for (let attempt = 1; ; attempt++) {
      try {
        return (await this.#pool.query(text, values)).rows;
      } catch (error) {
        // Both undo the statement whole. The first is routine where the host has raised the isolation level.
        if (attempt === MAX_ATTEMPTS || !hasSqlState(error, SERIALIZATION_FAILURE, DEADLOCK)) throw error;
      }
    }
  }
}
