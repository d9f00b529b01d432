// Type-checks every TypeScript block of the README and docs/, each as a module of its own, and follows their links.
import assert from "node:assert/strict";
import { existsSync, mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { root, run } from "./run.js";

// Inside the checkout, so that the blocks find its packages.
const folder = join(root, ".doc-blocks");
const pages = [
  "README.md",
  ...readdirSync(join(root, "docs"))
    .filter((name) => name.endsWith(".md"))
    .map((name) => `docs/${name}`),
];

rmSync(folder, { recursive: true, force: true });
mkdirSync(folder);
try {
  let blocks = 0;
  const brokenLinks: string[] = [];
  for (const page of pages) {
    const text = readFileSync(join(root, page), "utf8");
    for (const { 1: extension, 2: code, index } of text.matchAll(/^```(tsx?)\n(.*?)^```/gms)) {
      const line = text.slice(0, index).split("\n").length;
      writeFileSync(join(folder, `${page.replace("/", "-")}-${line}.${extension}`), `${code}\nexport {};\n`);
      blocks++;
    }
    assert.doesNotMatch(text, /^```(typescript|js|javascript)$/m, `${page}: mark code as ts, so that it is checked`);
    for (const [, target = ""] of text.replace(/^```.*?^```|`[^`\n]*`/gms, "").matchAll(/\]\((?!https?:|#)([^)#]+)/g)) {
      if (!existsSync(join(root, dirname(page), target))) brokenLinks.push(`${page} → ${target}`);
    }
  }
  assert(blocks > 0, "No code blocks were found");
  writeFileSync(join(folder, "tsconfig.json"), JSON.stringify({ extends: "../tsconfig.json", include: ["*"] }));
  run(root, "tsc", "--project", folder);
  console.log(`${blocks} code blocks in ${pages.length} pages type-check.`);
  assert.deepEqual(brokenLinks, [], "Some links lead nowhere");
} finally {
  rmSync(folder, { recursive: true });
}
