// What a task costs as its list grows: .ci/with-postgres npx tsx bench/tasks.ts
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { memoryStore, type Store } from "halyard";
import { TaskList } from "halyard/agents";
import { fileStore } from "halyard/file-store";
import { postgresStore } from "halyard/postgres";
import pg from "pg";

const dir = mkdtempSync(join(tmpdir(), "halyard-bench-"));
const connectionString = process.env.HALYARD_TEST_POSTGRES_URL;
const stores: Record<string, Store> = { memory: memoryStore(), file: fileStore(dir) };
if (connectionString) stores.postgres = postgresStore(new pg.Pool({ connectionString, allowExitOnIdle: true }));

async function cpuMsEach(count: number, work: () => Promise<unknown>): Promise<string> {
  const before = process.cpuUsage();
  for (let done = 0; done < count; done++) await work();
  const { user, system } = process.cpuUsage(before);
  return ((user + system) / 1000 / count).toFixed(2);
}

console.log("| Store | Tasks | CPU ms to create one | To claim and complete one |\n|---|---|---|---|");
for (const [name, store] of Object.entries(stores)) {
  for (const count of [300, 3000]) {
    const list = new TaskList(store, { id: crypto.randomUUID() });
    const create = await cpuMsEach(count, () => list.create({ subject: "Work" }));
    const drain = await cpuMsEach(count, async () => {
      const task = await list.claimNext("bench");
      await list.update(task?.id ?? "", { status: "completed" });
    });
    console.log(`| ${name} | ${count} | ${create} | ${drain} |`);
    await list.delete();
  }
}
rmSync(dir, { recursive: true });
