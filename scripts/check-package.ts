// Installs the package outside the checkout, as users do, and runs it from there.
import assert from "node:assert/strict";
import { copyFileSync, cpSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { root, run, runIsolated, scratchFolder } from "./run.js";
import { runtimes } from "./runtimes.js";

const { exports } = JSON.parse(readFileSync(join(root, "package.json"), "utf8")) as { exports: object };
const NEEDS_A_PEER = /^\.\/(?:postgres|otel|temporal)\b/;
const subpaths = Object.keys(exports)
  .filter((path) => !NEEDS_A_PEER.test(path) && path !== "./package.json")
  .map((path) => `halyard${path.slice(1)}`);

function install(...specs: string[]): string {
  const folder = scratchFolder();
  cpSync(join(import.meta.dirname, "fixtures"), folder, { recursive: true });
  writeFileSync(join(folder, "package.json"), "{}");
  run(folder, "npm", "install", "--no-audit", "--no-fund", "@types/node@20", ...specs);
  return folder;
}

function checkConsumers(folder: string, programs: readonly string[]): void {
  // With no optional peer and no AI SDK installed, each of these must load, and its declarations must compile.
  const everything = subpaths.map((path, index) => `export * as subpath${index} from "${path}";\n`).join("");
  for (const file of ["subpaths.mjs", "every-type.mts"]) writeFileSync(join(folder, file), everything);
  for (const program of programs) {
    runIsolated(folder, program, "subpaths.mjs");
    for (const file of ["by-import.mjs", "by-require.cjs"]) assert.equal(runIsolated(folder, program, file), "ok\n");
  }
  copyFileSync(join(folder, "typed.mts"), join(folder, "typed.cts"));
  const flags = ["--strict", "--noEmit", "--module", "nodenext", "--target", "es2022", "--types", "node"];
  run(folder, "tsc", ...flags, "typed.mts", "typed.cts", "every-type.mts");
}

/** HOST-3: one file, in either module format, run where nothing is installed. */
function checkBundles(folder: string, programs: readonly string[]): void {
  const elsewhere = scratchFolder();
  for (const [format, file] of [
    ["esm", "app.mjs"],
    ["cjs", "app.cjs"],
  ] as const) {
    const banner =
      'import { createRequire as requireFrom } from "node:module"; const require = requireFrom(import.meta.url);';
    const flags = ["--bundle", "--platform=node", `--format=${format}`, `--outfile=${join(elsewhere, file)}`];
    run(folder, "esbuild", "by-import.mjs", ...flags, ...(format === "esm" ? [`--banner:js=${banner}`] : []));
    for (const program of programs) assert.equal(runIsolated(elsewhere, program, file, "--bundled"), "ok\n");
  }
}

const everyRuntime = runtimes();
const packed = scratchFolder();
run(root, "npm", "pack", "--pack-destination", packed);
const tarball = join(packed, readdirSync(packed)[0] as string);
run(root, "publint", "--strict", tarball);
run(root, "attw", "--profile", "esm-only", tarball);

for (const file of readdirSync(join(root, "dist"))) {
  const text = readFileSync(join(root, "dist", file), "utf8");
  assert.doesNotMatch(text, /from ["']@halyard\//, `dist/${file} imports a private workspace`);
  assert.doesNotMatch(text, /^\/\/ node_modules\/(?!jsonc-parser)/m, `dist/${file} holds a copy of a dependency`);
  // The pane's program has a process of its own, and nothing imports it.
  assert(file === "tmux-pane.js" || !text.includes("process.exit("), `dist/${file} can end its host`);
}

for (const zod of ["zod@4", "zod@3"]) {
  const folder = install(tarball, zod);
  const programs = zod === "zod@4" ? everyRuntime : [process.execPath];
  checkConsumers(folder, programs);
  checkBundles(folder, programs);
}

const fromGit = install(`git+file://${root}`, "zod@4");
checkConsumers(fromGit, [process.execPath]);
console.log(`The package and its ${Object.keys(exports).length} exports install and run.`);
