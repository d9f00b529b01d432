// What hooks and the sandbox add to a turn with one call: npm run bench -- hooks
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { type AgentOptions, type CallModel, createAgent, defineTool, type HookGroup } from "halyard";
import { codingTools } from "halyard/coding";
import { type Cost, costOf } from "./support/measure.js";
import { scratchFolder } from "./support/scratch.js";
import { header, row } from "./support/table.js";

const look = defineTool({ name: "look", description: "Looks", inputSchema: { type: "object" }, call: () => "ok" });

async function perTurn(options: AgentOptions, turns: number, runs = 1): Promise<Cost> {
  const call = options.tools ? { name: "Bash", input: { command: "touch a" } } : { name: "look", input: {} };
  const callModel: CallModel = () => ({ content: [{ type: "tool_use", id: "call", ...call }] });
  await using agent = createAgent({ tools: [look], ...options, maxTurns: turns, deps: { callModel } });
  agent.on("tool_finished", ({ isError, content }) => {
    if (isError) console.error(content);
  });
  const { cpuMs, wallMs } = await costOf(() => agent.run("Work"), { rounds: 7, calls: runs });
  return { cpuMs: cpuMs / turns, wallMs: wallMs / turns };
}

const callbacks = (count: number, matcher: string): HookGroup<"PreToolUse">[] =>
  Array.from({ length: count }, () => ({ matcher, hooks: [() => undefined] }));

header("CPU µs per turn", "100 turns", "1,000 turns");
await perTurn({ hooks: { PreToolUse: callbacks(1, "look") } }, 1000);
for (const [name, hooks] of [
  ["No hooks", undefined],
  ["1 callback", { PreToolUse: callbacks(1, "look") }],
  ["10 callbacks", { PreToolUse: callbacks(10, "look") }],
  ["100 hooks that do not match", { PreToolUse: callbacks(100, "other") }],
  ["1,000 hooks that do not match", { PreToolUse: callbacks(1000, "other") }],
] as const) {
  const [small, large] = [await perTurn({ hooks }, 100, 20), await perTurn({ hooks }, 1000, 2)];
  row(name, small.cpuMs * 1000, large.cpuMs * 1000);
}

using scratch = scratchFolder();

function project(files: number): string {
  const root = join(scratch.path, String(files));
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
header("ms per turn", "CPU", "Wall");
for (const [name, options] of [
  ["A command hook", { hooks: { PreToolUse: [{ hooks: [{ type: "command", command: "true" }] }] } }],
  ["Bash", bash],
  ["Bash in the sandbox", sandboxed],
  ["With an allowed domain", { ...bash, sandbox: { enabled: true, network: { allowedDomains: ["localhost"] } } }],
  ["With two rules to search 2,000 files for", searching],
  ["With two rules to search 20,000 files for", { ...searching, cwd: large }],
] satisfies [string, AgentOptions][]) {
  const { cpuMs, wallMs } = await perTurn(options, 5);
  row(name, cpuMs, wallMs);
}
