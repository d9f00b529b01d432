// What loading memories costs, against reading and YAML-parsing the same files: npm run bench -- memory
import { mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { type Agent, type CallModel, createAgent } from "halyard";
import { parse } from "yaml";
import { cpuMs } from "./support/measure.js";
import { scratchFolder } from "./support/scratch.js";
import { header, row } from "./support/table.js";

/** Takes turns until the memory that it asked about has been recalled. */
const callModel: CallModel = async ({ messages }) => {
  if (JSON.stringify(messages.at(-1)).includes("service7 is deployed")) return { content: "Done." };
  await new Promise((resolve) => setTimeout(resolve, 50));
  return { content: [{ type: "tool_use", id: "wait", name: "Memory", input: { action: "read", name: "m0" } }] };
};

header("Memories", "Read and parse, CPU ms", "First run", "Ratio", "Later run");
for (const count of [1000, 10_000]) {
  using scratch = scratchFolder();
  const dir = scratch.path;
  const boot = (): Agent =>
    createAgent({ cwd: dir, memory: { dir, extract: false }, deps: { callModel }, maxTurns: 500 });
  const recall = async (agent: Agent): Promise<void> => {
    if ((await agent.run("When is service7 released?")).status !== "completed")
      throw new Error("Nothing was recalled.");
  };
  const folder = await boot().memoryFolder();
  mkdirSync(folder, { recursive: true });
  for (let n = 0; n < count; n++) {
    const frontmatter = `name: m${n}\ndescription: When and how service${n} goes out\ntype: project`;
    writeFileSync(
      join(folder, `m${n}.md`),
      `---\n${frontmatter}\n---\n${`service${n} is deployed on Tuesdays.\n`.repeat(10)}`,
    );
  }

  const baseline = await cpuMs(() =>
    readdirSync(folder).map((name) => parse(readFileSync(join(folder, name), "utf8").split("---\n")[1] ?? "")),
  );
  const firstRun = await cpuMs(() => recall(boot()));
  const warm = boot();
  const laterRun = await cpuMs(() => recall(warm));
  row(count, baseline, firstRun, firstRun / baseline, laterRun);
}
