import { postgresStore } from "halyard/postgres";
import pg from "pg";

const { HALYARD_TEST_POSTGRES_URL: connectionString, HALYARD_TEST_TEMPORAL_ADDRESS: temporalAddress } = process.env;
if (!connectionString || !temporalAddress)
  throw new Error("Start this with `npm run fleet`, which brings the servers.");

export const address = temporalAddress;
export const pool = new pg.Pool({ connectionString });
export const store = postgresStore(pool);
