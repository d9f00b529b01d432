// npm run bench                     every benchmark
// npm run bench -- hooks mcp        some
// npm run bench -- compare --help   one, with its own arguments
import { spawnSync } from "node:child_process";
import { readdirSync } from "node:fs";
import { availableParallelism } from "node:os";
import { join } from "node:path";
import { scratchFolder } from "./support/scratch.js";

/** The soak takes ten minutes by itself, and has its own command. */
const NOT_BENCHMARKS = ["main.ts", "soak.ts"];

const known = readdirSync(import.meta.dirname)
  .filter((file) => file.endsWith(".ts") && !NOT_BENCHMARKS.includes(file))
  .map((file) => file.slice(0, -".ts".length));
const words = process.argv.slice(2);
const firstArgument = words.findIndex((word) => /^[-\d]/.test(word));
const ownArguments = firstArgument < 0 ? [] : words.splice(firstArgument);

const unknown = words.find((word) => !known.includes(word));
if (unknown !== undefined || (ownArguments.length > 0 && words.length !== 1)) {
  console.error(
    unknown === undefined ? "Arguments need exactly one benchmark." : `There is no benchmark "${unknown}".`,
  );
  console.error(`Usage: npm run bench -- [${known.join(" | ")}]...`);
  process.exit(2);
}

/** A process each, so that none warms up or fills the heap for the next. */
function succeeds(name: string): boolean {
  using home = scratchFolder();
  const { PATH, HALYARD_TEST_POSTGRES_URL } = process.env;
  // The comparison may need the user's npm settings to install the peers. It clears the environment after that.
  const env = name === "compare" ? process.env : { PATH, HALYARD_TEST_POSTGRES_URL, HOME: home.path };
  const args = ["--import", "tsx", join(import.meta.dirname, `${name}.ts`), ...ownArguments];
  const startedAt = performance.now();
  console.log(`\n## ${name}`);
  const { status } = spawnSync(process.execPath, args, { env, stdio: "inherit" });
  console.error(`\n(${name} took ${Math.round((performance.now() - startedAt) / 1000)} s)`);
  return status === 0;
}

console.log(`Node ${process.versions.node} on ${process.platform} ${process.arch}, ${availableParallelism()} cores`);
const failed = (words.length > 0 ? words : known).filter((name) => !succeeds(name));
if (failed.length > 0) {
  console.error(`\nDid not finish: ${failed.join(", ")}.`);
  process.exitCode = 1;
}
