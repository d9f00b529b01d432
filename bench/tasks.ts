// What a task costs as its list grows: .ci/with-postgres npm run bench -- tasks
import { memoryStore, type Store } from "halyard";
import { TaskList } from "halyard/agents";
import { fileStore } from "halyard/file-store";
import { postgresStore } from "halyard/postgres";
import pg from "pg";
import { cpuMs } from "./support/measure.js";
import { scratchFolder } from "./support/scratch.js";
import { header, row } from "./support/table.js";

using scratch = scratchFolder();
const connectionString = process.env.HALYARD_TEST_POSTGRES_URL;
const stores: Record<string, Store> = { memory: memoryStore(), file: fileStore(scratch.path) };
if (connectionString) stores.postgres = postgresStore(new pg.Pool({ connectionString, allowExitOnIdle: true }));

header("Store", "Tasks", "CPU ms to create one", "To claim and complete one");
for (const [name, store] of Object.entries(stores)) {
  for (const count of [300, 3000]) {
    const list = new TaskList(store, { id: crypto.randomUUID() });
    const plan = { rounds: 1, calls: count };
    const create = await cpuMs(() => list.create({ subject: "Work" }), plan);
    const drain = await cpuMs(async () => {
      const task = await list.claimNext("bench");
      await list.update(task?.id ?? "", { status: "completed" });
    }, plan);
    row(name, count, create, drain);
    await list.delete();
  }
}
