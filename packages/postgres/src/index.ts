export type { PostgresPool } from "./database.js";
export { type PostgresStoreOptions, postgresStore } from "./postgres-store.js";
