// The file tools on a generated repository, beside bare ripgrep and bare file access: npm run bench -- file-tools
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { rgPath } from "@vscode/ripgrep";
import { type Cost, costOf } from "./support/measure.js";
import { scratchFolder } from "./support/scratch.js";
import { cpuAndWall, header, row } from "./support/table.js";
import { type Call, costOfCalls, costOfSpawn } from "./support/tool-calls.js";

const source = (name: string, lines: number): string =>
  Array.from({ length: lines }, (_, line) => `export const ${name}_${line} = compute("${name}", ${line});\n`).join("");

function generateRepository(root: string, files: number): void {
  mkdirSync(join(root, ".git"));
  writeFileSync(join(root, ".gitignore"), "dist\n*.log\n");
  for (let file = 0; file < files; file++) {
    const folder = join(root, `package-${Math.floor(file / 500)}`, `folder-${Math.floor(file / 20)}`);
    if (file % 20 === 0) mkdirSync(folder, { recursive: true });
    const rare = file % 500 === 7 ? "// FIXME: rare\n" : "";
    writeFileSync(join(folder, `file${file}${file % 10 === 0 ? ".test" : ""}.ts`), source(`item${file}`, 60) + rare);
  }
}

const SEARCHES: readonly (readonly [label: string, call: Call, expected: string, ripgrep: readonly string[]])[] = [
  ["Glob, one file in ten", ["Glob", { pattern: "**/*.test.ts" }], "file0.test.ts", ["--files", "-g", "*.test.ts"]],
  ["Grep, a rare word", ["Grep", { pattern: "FIXME" }], "file7.ts", ["-l", "FIXME"]],
  ["Grep, a word in every file", ["Grep", { pattern: "compute" }], "file1.ts", ["-l", "compute"]],
  ["Grep, a line of every file", ["Grep", { pattern: "_59 =", output_mode: "content" }], "item1_59", ["-n", "_59 ="]],
];

function compared(label: string, size: string, halyard: Cost, bare: Cost): void {
  row(label, size, cpuAndWall(halyard), cpuAndWall(bare), halyard.wallMs / bare.wallMs);
}

header("CPU ms (wall ms) for a run", "Size", "Halyard", "Bare", "Wall ratio");
for (const files of [4000, 40_000]) {
  using root = scratchFolder();
  generateRepository(root.path, files);
  for (const [label, call, expected, args] of SEARCHES) {
    const bare = await costOfSpawn(root.path, rgPath, [...args, "."]);
    compared(label, `${files} files`, await costOfCalls(root.path, [call], expected), bare);
  }
}

for (const lines of [10_000, 100_000]) {
  using root = scratchFolder();
  const file_path = join(root.path, "large.ts");
  writeFileSync(file_path, source("item", lines));
  const last = `item_${lines - 1} `;
  const read: Call = ["Read", { file_path, offset: lines - 100 }];
  const bareRead = await costOf(() => readFileSync(file_path, "utf8").split("\n").slice(-100));
  compared("Read the last 100 lines", `${lines} lines`, await costOfCalls(root.path, [read], last), bareRead);

  const changes = [[last, "renamed "] as const, ["renamed ", last] as const];
  const edits = changes.map(([old_string, new_string]): Call => ["Edit", { file_path, old_string, new_string }]);
  const bareEdits = await costOf(() => {
    for (const [from, to] of changes) writeFileSync(file_path, readFileSync(file_path, "utf8").replace(from, to));
  });
  compared(
    "Read, and edit twice",
    `${lines} lines`,
    await costOfCalls(root.path, [read, ...edits], "Edited"),
    bareEdits,
  );
}
