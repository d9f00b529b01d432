import { byRecordKey, type Store, type StoredRecord } from "@halyard/core";
import type { Database } from "./database.js";
import { hashOf } from "./keys.js";

type RecordStore = Pick<Store, "putRecord" | "getRecord" | "listRecords" | "deleteRecord" | "deleteRecords">;

export function recordsIn(database: Database): RecordStore {
  const select = async (condition: string, values: string[]): Promise<StoredRecord[]> => {
    const rows = await database.query<{ record: string }>(`SELECT record FROM @records WHERE ${condition}`, values);
    return rows.map(({ record }) => JSON.parse(record));
  };
  return {
    async putRecord(tenant, collection, { key, value, version }) {
      const written = await database.query(
        version === 1
          ? "INSERT INTO @records VALUES ($1, $2, $3, $4) ON CONFLICT DO NOTHING RETURNING 1"
          : `UPDATE @records SET version = $3, record = $4
             WHERE collection_key = $1 AND key = $2 AND version = $3::integer - 1 RETURNING 1`,
        [hashOf(tenant, collection), hashOf(key), version, JSON.stringify({ key, value, version })],
      );
      return written.length > 0;
    },
    async getRecord(tenant, collection, key) {
      return (await select("collection_key = $1 AND key = $2", [hashOf(tenant, collection), hashOf(key)]))[0];
    },
    async listRecords(tenant, collection) {
      return (await select("collection_key = $1", [hashOf(tenant, collection)])).sort(byRecordKey);
    },
    async deleteRecord(tenant, collection, key) {
      const statement = "DELETE FROM @records WHERE collection_key = $1 AND key = $2";
      await database.query(statement, [hashOf(tenant, collection), hashOf(key)]);
    },
    async deleteRecords(tenant, collection) {
      await database.query("DELETE FROM @records WHERE collection_key = $1", [hashOf(tenant, collection)]);
    },
  };
}
