// What a verdict costs, by the number of rules and the length of the command: npm run bench -- permissions
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { createAgent, defineTool, type Extension } from "halyard";
import { codingTools } from "halyard/coding";
import { beforeStop, type JsonObject, on } from "halyard/core";
import { explainCall, type Tool, ToolRegistry } from "halyard/tools";
import { cpuMs } from "./support/measure.js";
import { scratchFolder } from "./support/scratch.js";
import { header, row } from "./support/table.js";

using scratch = scratchFolder();
const cwd = scratch.path;
mkdirSync(join(cwd, "src"));
writeFileSync(join(cwd, "src/a.ts"), "");

const own = defineTool({ name: "own", description: "A host's tool", inputSchema: { type: "object" }, call: () => "" });
const tools = [...codingTools(), own];
const registry = new ToolRegistry(tools);

/** Seven in ten are for commands, most of them under the programs that the calls use. A third deny. */
function rules(count: number): { allow: string[]; deny: string[] } {
  const kinds = [
    ...["git", "git", "npm", "npm run", "make", "docker"].map(
      (program) => (n: number) => `Bash(${program} task${n} *)`,
    ),
    (n: number) => `Bash(tool${n} * --flag)`,
    (n: number) => `Read(secrets${n}/**)`,
    (n: number) => `Edit(*.ext${n})`,
    (n: number) => `WebFetch(domain:host${n}.example)`,
  ];
  const all = Array.from({ length: count }, (_, n) => kinds[n % kinds.length]?.(n) ?? "");
  return { allow: ["Bash(npm test *)", ...all.filter((_, n) => n % 3 > 0)], deny: all.filter((_, n) => n % 3 === 0) };
}

async function microseconds(calls: number, work: () => Promise<unknown>): Promise<number> {
  return (await cpuMs(work, { rounds: 7, calls })) * 1000;
}

/** Inside a run, as the pipeline judges a call: its schema, its own check, and the rules. */
async function inRun(count: number, name: string, input: JsonObject, repeats: number): Promise<number> {
  let figure = Number.NaN;
  const tool = tools.find((one) => one.name === name) as Tool;
  const measure = on(beforeStop, async (_, run) => {
    figure = await microseconds(repeats, () => explainCall(tool, input, registry, run));
    return undefined;
  });
  const extensions: Extension[] = [{ name: "measure", handlers: [measure] }];
  const deps = { callModel: () => ({ content: [{ type: "text" as const, text: "Done" }] }) };
  await using agent = createAgent({ cwd, tools, extensions, deps, permissions: count > 0 ? rules(count) : undefined });
  await agent.run("Measure");
  return figure;
}

const chain = (parts: number): string => Array.from({ length: parts }, (_, n) => `npm test -- case${n}`).join(" && ");
const CALLS: readonly (readonly [string, string, JsonObject, number])[] = [
  ["`npm test -- --run`", "Bash", { command: "npm test -- --run" }, 500],
  ["`git status`", "Bash", { command: "git status" }, 500],
  ["`grep -n x src/a.ts \\| head`", "Bash", { command: "grep -n x src/a.ts | head" }, 500],
  ...[10, 100, 1000].map((n) => [`${n} commands in a line`, "Bash", { command: chain(n) }, 1000 / n] as const),
  ["Edit", "Edit", { file_path: "src/a.ts", old_string: "a", new_string: "b" }, 500],
  ["A host's own tool", "own", {}, 500],
];

header("CPU µs per verdict", "No rules", "1,000 rules", "10,000 rules", "1,000, by `explainPermission`");
for (const [label, name, input, repeats] of CALLS) {
  const figures: number[] = [];
  for (const count of [0, 1000, 10_000]) figures.push(await inRun(count, name, input, repeats));
  await using agent = createAgent({ cwd, tools, permissions: rules(1000) });
  figures.push(await microseconds(repeats, () => agent.explainPermission(name, input)));
  row(label, ...figures);
}
