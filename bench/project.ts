// What loading skills costs, against reading and YAML-parsing the same files: npm run bench -- project
import { mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { type Agent, createAgent } from "halyard";
import { parse } from "yaml";
import { cpuMs } from "./support/measure.js";
import { scratchFolder } from "./support/scratch.js";
import { header, row } from "./support/table.js";

const BODY = "Check the input, make the change, and say what was done.\n".repeat(40);

/** A third each: plain text, a folded description with a list, and quoted text with a nested map. */
function frontmatter(n: number): string {
  const about = `Handles task ${n} of the release. Use it when the user asks for step ${n} or its checks.`;
  if (n % 3 === 0) return `description: ${about}\nallowed-tools: Read, Grep, Bash(git diff *)`;
  if (n % 3 === 1) return `description: >\n  ${about}\n  It takes a version.\nallowed-tools:\n  - Read\n  - Grep`;
  return `description: "${about}"\ndisable-model-invocation: false\nmetadata:\n  version: "1.${n}"`;
}

header("Skills", "Read and parse, CPU ms", "First run", "Ratio", "`inspect()`", "Ratio", "Later run");
for (const count of [1000, 10_000]) {
  using scratch = scratchFolder();
  const cwd = scratch.path;
  const folder = join(cwd, ".claude", "skills");
  for (let n = 0; n < count; n++) {
    mkdirSync(join(folder, `task-${n}`), { recursive: true });
    writeFileSync(join(folder, `task-${n}`, "SKILL.md"), `---\nname: task-${n}\n${frontmatter(n)}\n---\n${BODY}`);
  }
  // Files that have only just been written are compared by content, which is not the usual case.
  await sleep(2100);
  const boot = (): Agent =>
    createAgent({
      cwd,
      settingSources: ["project"],
      settingRoots: { managed: cwd, home: join(cwd, "home"), ceiling: cwd },
      deps: { callModel: () => ({ content: "Done." }) },
    });
  const once = (use: (agent: Agent) => Promise<unknown>) => async () => {
    await using agent = boot();
    await use(agent);
  };

  const baseline = await cpuMs(() =>
    readdirSync(folder).map((name) =>
      parse(readFileSync(join(folder, name, "SKILL.md"), "utf8").split("---\n")[1] ?? ""),
    ),
  );
  const firstRun = await cpuMs(once((agent) => agent.run("Hi")));
  const inspection = await cpuMs(once((agent) => agent.inspect()));
  await using warm = boot();
  if ((await warm.inspect()).skills.length <= count) throw new Error("Not every skill was loaded.");
  const laterRun = await cpuMs(() => warm.run("Hi"), { calls: 50 });

  row(count, baseline, firstRun, firstRun / baseline, inspection, inspection / baseline, laterRun);
}
