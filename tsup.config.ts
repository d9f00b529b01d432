import { mkdirSync, readdirSync, writeFileSync } from "node:fs";
import { copyFile } from "node:fs/promises";
import { defineConfig } from "tsup";

const entry: Record<string, string> = {
  ...Object.fromEntries(
    readdirSync("packages").map((name) => [name === "sdk" ? "index" : name, `packages/${name}/src/index.ts`]),
  ),
  // Temporal bundles this file by itself, for its workflow sandbox.
  "temporal-workflows": "packages/temporal/src/workflows.ts",
};

/** The declarations build type-checks everything again for each folder that holds an entry, so it gets one folder. */
function inOneFolder(entries: Record<string, string>): Record<string, string> {
  mkdirSync(".entries", { recursive: true });
  for (const [name, path] of Object.entries(entries)) {
    writeFileSync(`.entries/${name}.ts`, `export * from "../${path.replace(/ts$/, "js")}";\n`);
  }
  return Object.fromEntries(Object.keys(entries).map((name) => [name, `.entries/${name}.ts`]));
}

export default defineConfig({
  // A tmux pane runs its own program, which nobody imports.
  entry: { ...entry, "tmux-pane": "packages/agents/src/tmux/pane.ts" },
  format: "esm",
  target: "node20",
  splitting: true,
  clean: true,
  removeNodeProtocol: false,
  // Its entry for Node loads its parts in a way that bundlers cannot follow, which would break every host's bundle.
  noExternal: ["jsonc-parser"],
  esbuildOptions(options) {
    options.mainFields = ["module", "main"];
  },
  onSuccess: () => copyFile("node_modules/jsonc-parser/LICENSE.md", "dist/jsonc-parser.LICENSE.md"),
  dts: { entry: inOneFolder(entry), compilerOptions: { ignoreDeprecations: "6.0" } },
});
