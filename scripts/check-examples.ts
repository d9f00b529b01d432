// Runs each example as a user would. Each one checks its own outcome, and exits with 0 only if that is right.
import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { root, runIsolated, scratchFolder } from "./run.js";

const demonstration = runIsolated(root, "npm", "start");
for (const expected of [/model is scripted/, /\+ .*item\.quantity/, /tokens in .* \$\d/, /tests pass\.\n$/]) {
  assert.match(demonstration, expected);
}

const env = { PATH: process.env.PATH, HOME: scratchFolder() };
const live = spawnSync("npm", ["start", "--", "--live", "a task"], { cwd: root, env, encoding: "utf8" });
assert.equal(live.status, 1);
assert.match(live.stderr, /export ANTHROPIC_API_KEY/);

// A runnable example gives its command in its first line.
const runnable = readdirSync(join(root, "examples")).filter(
  (name) =>
    name.endsWith(".ts") && /^\/\/.*npx tsx examples\//.test(readFileSync(join(root, "examples", name), "utf8")),
);
assert(runnable.length > 0, "No examples were found");
for (const name of runnable) runIsolated(root, "tsx", `examples/${name}`);
console.log(`npm start and ${runnable.length} more examples ran.`);
