// What a Bash call costs, beside a bare spawn of the same command: npm run bench -- shell
import { scratchFolder } from "./support/scratch.js";
import { cpuAndWall, header, row } from "./support/table.js";
import { type Call, costOfCalls, costOfSpawn } from "./support/tool-calls.js";

using cwd = scratchFolder();
header("CPU ms (wall ms) for a command", "Calls in a run", "Halyard", "Bare spawn", "Wall ratio");
for (const [command, count, expected] of [
  ["echo started", 1, "started"],
  ["echo started", 10, "started"],
  ["echo started", 100, "started"],
  ["seq 100000", 1, "99999"],
  ["seq 1000000", 1, "999999"],
] as const) {
  const calls = Array.from({ length: count }, (): Call => ["Bash", { command }]);
  const { cpuMs, wallMs } = await costOfCalls(cwd.path, calls, expected);
  const each = { cpuMs: cpuMs / count, wallMs: wallMs / count };
  const bare = await costOfSpawn(cwd.path, "bash", ["-c", command], count);
  row(`\`${command}\``, count, cpuAndWall(each), cpuAndWall(bare), each.wallMs / bare.wallMs);
}
