// What hooks and the sandbox add to a turn with one call: npx tsx bench/hooks.ts
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { type AgentOptions, type CallModel, createAgent, defineTool, type HookGroup } from "halyard";
import { codingTools } from "halyard/coding";

const ROUNDS = 7;
const look = defineTool({ name: "look", description: "Looks", inputSchema: { type: "object" }, call: () => "ok" });

/** Medians for one turn, in microseconds. CPU time is this process's, without its children's. */
async function perTurn(options: AgentOptions, turns: number, runs = 1): Promise<{ cpu: number; wall: number }> {
  const call = options.tools ? { name: "Bash", input: { command: "touch a" } } : { name: "look", input: {} };
  const callModel: CallModel = () => ({ content: [{ type: "tool_use", id: "call", ...call }] });
  await using agent = createAgent({ tools: [look], ...options, maxTurns: turns, deps: { callModel } });
  agent.on("tool_finished", ({ isError, content }) => {
    if (isError) console.error(content);
  });
  const samples = { cpu: [] as number[], wall: [] as number[] };
  for (let round = 0; round < ROUNDS; round++) {
    const [cpuBefore, wallBefore] = [process.cpuUsage(), performance.now()];
    for (let run = 0; run < runs; run++) await agent.run("Work");
    const { user, system } = process.cpuUsage(cpuBefore);
    samples.cpu.push((user + system) / turns / runs);
    samples.wall.push(((performance.now() - wallBefore) * 1000) / turns / runs);
  }
  const median = (values: number[]): number => values.sort((a, b) => a - b)[ROUNDS >> 1] ?? 0;
  return { cpu: median(samples.cpu), wall: median(samples.wall) };
}

const callbacks = (count: number, matcher: string): HookGroup<"PreToolUse">[] =>
  Array.from({ length: count }, () => ({ matcher, hooks: [() => undefined] }));

console.log("| CPU µs per turn | 100 turns | 1,000 turns |\n|---|---|---|");
await perTurn({ hooks: { PreToolUse: callbacks(1, "look") } }, 1000);
for (const [name, hooks] of [
  ["No hooks", undefined],
  ["1 callback", { PreToolUse: callbacks(1, "look") }],
  ["10 callbacks", { PreToolUse: callbacks(10, "look") }],
  ["100 hooks that do not match", { PreToolUse: callbacks(100, "other") }],
  ["1,000 hooks that do not match", { PreToolUse: callbacks(1000, "other") }],
] as const) {
  const [small, large] = [await perTurn({ hooks }, 100, 20), await perTurn({ hooks }, 1000, 2)];
  console.log(`| ${name} | ${small.cpu.toFixed(0)} | ${large.cpu.toFixed(0)} |`);
}

function project(files: number): string {
  const root = mkdtempSync(join(tmpdir(), "halyard-bench-"));
  for (let file = 0; file < files; file++) {
    const folder = join(root, `package-${Math.floor(file / 200)}`, `folder-${Math.floor(file / 10)}`);
    mkdirSync(folder, { recursive: true });
    writeFileSync(join(folder, `${file}.ts`), "");
  }
  return root;
}

const [small, large] = [project(2000), project(20_000)];
const bash = { tools: codingTools(), cwd: small, permissionMode: "bypassPermissions" } as const;
const sandboxed = { ...bash, sandbox: { enabled: true } };
const searching = { ...sandboxed, permissions: { deny: ["Read(.env)", "Edit(*.lock)"] } };
console.log("\n| ms per turn | CPU | Wall |\n|---|---|---|");
try {
  for (const [name, options] of [
    ["A command hook", { hooks: { PreToolUse: [{ hooks: [{ type: "command", command: "true" }] }] } }],
    ["Bash", bash],
    ["Bash in the sandbox", sandboxed],
    ["With an allowed domain", { ...bash, sandbox: { enabled: true, network: { allowedDomains: ["localhost"] } } }],
    ["With two rules to search 2,000 files for", searching],
    ["With two rules to search 20,000 files for", { ...searching, cwd: large }],
  ] satisfies [string, AgentOptions][]) {
    const { cpu, wall } = await perTurn(options, 5);
    console.log(`| ${name} | ${(cpu / 1000).toFixed(1)} | ${(wall / 1000).toFixed(1)} |`);
  }
} finally {
  for (const root of [small, large]) rmSync(root, { recursive: true });
}
