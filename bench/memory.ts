// What loading memories costs, against reading and YAML-parsing the same files: npx tsx bench/memory.ts
import { mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { type Agent, type CallModel, createAgent } from "halyard";
import { parse } from "yaml";

const ROUNDS = 9;

async function cpuMs(work: () => unknown): Promise<number> {
  const samples: number[] = [];
  for (let round = 0; round < ROUNDS; round++) {
    const before = process.cpuUsage();
    await work();
    const { user, system } = process.cpuUsage(before);
    samples.push((user + system) / 1000);
  }
  return samples.sort((a, b) => a - b)[ROUNDS >> 1] ?? 0;
}

/** Takes turns until the memory that it asked about has been recalled. */
const callModel: CallModel = async ({ messages }) => {
  if (JSON.stringify(messages.at(-1)).includes("service7 is deployed")) return { content: "Done." };
  await new Promise((resolve) => setTimeout(resolve, 50));
  return { content: [{ type: "tool_use", id: "wait", name: "Memory", input: { action: "read", name: "m0" } }] };
};

console.log("| Memories | Read and parse, CPU ms | First run | Ratio | Later run |\n|---|---|---|---|---|");
for (const count of [1000, 10_000]) {
  const dir = mkdtempSync(join(tmpdir(), "halyard-bench-"));
  const boot = (): Agent =>
    createAgent({ cwd: dir, memory: { dir, extract: false }, deps: { callModel }, maxTurns: 500 });
  const recall = async (agent: Agent): Promise<void> => {
    if ((await agent.run("When is service7 released?")).status !== "completed")
      throw new Error("Nothing was recalled.");
  };
  const folder = await boot().memoryFolder();
  mkdirSync(folder, { recursive: true });
  for (let n = 0; n < count; n++) {
    const header = `name: m${n}\ndescription: When and how service${n} goes out\ntype: project`;
    writeFileSync(
      join(folder, `m${n}.md`),
      `---\n${header}\n---\n${`service${n} is deployed on Tuesdays.\n`.repeat(10)}`,
    );
  }

  const baseline = await cpuMs(() =>
    readdirSync(folder).map((name) => parse(readFileSync(join(folder, name), "utf8").split("---\n")[1] ?? "")),
  );
  const firstRun = await cpuMs(() => recall(boot()));
  const warm = boot();
  const laterRun = await cpuMs(() => recall(warm));
  console.log(
    `| ${count} | ${[baseline, firstRun, firstRun / baseline, laterRun].map((cell) => cell.toPrecision(3)).join(" | ")} |`,
  );
  rmSync(dir, { recursive: true });
}
