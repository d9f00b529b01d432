import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { root, run } from "./run.js";

/** The program of a conda-forge package, installed into .ci/cache if it is not there. */
function fromConda(name: string, spec: string, program: string): string {
  const prefix = join(root, ".ci/cache", name);
  const path = join(prefix, "bin", program);
  if (existsSync(path)) return path;
  const isInstalled = process.env.PATH?.split(":").some((folder) => existsSync(join(folder, "micromamba")));
  assert(isInstalled, `Put \`micromamba\` on the PATH to have ${name} installed, or link its folder to ${prefix}.`);
  const channel = ["--override-channels", "--channel", "conda-forge"];
  run(root, "micromamba", "create", "--yes", "--quiet", "--prefix", prefix, ...channel, spec);
  return path;
}

function node(major: number): string {
  if (process.versions.node.startsWith(`${major}.`)) return process.execPath;
  const program = fromConda(`node${major}`, `nodejs=${major}`, "node");
  assert.match(run(root, program, "--version"), new RegExp(`^v${major}\\.`));
  return program;
}

/** Every program that the package must run on. */
export function runtimes(): string[] {
  return [...[20, 22, 24].map(node), fromConda("bun", "bun", "bun")];
}
