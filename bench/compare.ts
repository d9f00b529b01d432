// The built Halyard beside its peers: npm run bench -- compare
// This file gets everything ready, and compare/rounds.ts measures.
import { execFileSync, spawnSync } from "node:child_process";
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { buildSync } from "esbuild";
import { scratchFolder } from "./support/scratch.js";

const PEERS = join(import.meta.dirname, "peers");
/** Keeps standard output for the tables. */
const TO_STDERR = ["ignore", 2, 2] as const;

function manifestIn(folder: string): { version?: string; dependencies?: Record<string, string> } {
  const path = join(folder, "package.json");
  return existsSync(path) ? JSON.parse(readFileSync(path, "utf8")) : {};
}

function installPeers(): void {
  const pinned = Object.entries(manifestIn(PEERS).dependencies ?? {});
  if (pinned.some(([name, version]) => manifestIn(join(PEERS, "node_modules", name)).version !== version)) {
    console.error("Installing the peers into bench/peers/node_modules.");
    execFileSync("npm", ["install", "--prefix", PEERS, "--no-package-lock", "--no-audit"], { stdio: [...TO_STDERR] });
  }
  console.log(`\nPeers: ${pinned.map((pin) => pin.join(" ")).join(", ")}.`);
}

/** The words that start a command in a network that has only loopback, or none where the system has no such thing. */
function isolation(): string[] {
  const args = [process.getuid?.() === 0 ? "-n" : "-rn", "sh", "-c", 'ip link set lo up && exec "$@"', "sh"];
  return spawnSync("unshare", [...args, "true"]).status === 0 ? ["unshare", ...args] : [];
}

if (Number.parseInt(process.versions.node, 10) < 24) {
  console.error(
    `The comparison needs Node 24, as the peers do, and this is ${process.version}. The other benchmarks run here.`,
  );
  process.exit(1);
}
installPeers();
execFileSync("npx", ["tsup", "--no-dts", "--silent"], { cwd: join(import.meta.dirname, ".."), stdio: [...TO_STDERR] });

using scratch = scratchFolder();
// Plain JavaScript, so that no TypeScript loader is measured along with a contestant.
const worker = join(scratch.path, "worker.mjs");
const entryPoints = [join(import.meta.dirname, "compare/worker.ts")];
buildSync({ entryPoints, outfile: worker, bundle: true, platform: "node", format: "esm" });

const prefix = isolation();
const rounds = [process.execPath, "--import", "tsx", join(import.meta.dirname, "compare/rounds.ts")];
const flags = [`--worker=${worker}`, ...(prefix.length > 0 ? ["--isolated"] : []), ...process.argv.slice(2)];
const [program = "", ...args] = [...prefix, ...rounds, ...flags];
process.exitCode = spawnSync(program, args, { env: { PATH: process.env.PATH }, stdio: "inherit" }).status ?? 1;
