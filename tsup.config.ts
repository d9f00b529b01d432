import { existsSync, readdirSync } from "node:fs";
import { copyFile } from "node:fs/promises";
import { defineConfig } from "tsup";

const entry = Object.fromEntries(
  [
    ...readdirSync("packages").map(
      (name) => [name === "sdk" ? "index" : name, `packages/${name}/src/index.ts`] as const,
    ),
    // Temporal bundles this file by itself, for its workflow sandbox.
    ["temporal-workflows", "packages/temporal/src/workflows.ts"] as const,
    // The program that a tmux pane runs.
    ["tmux-pane", "packages/agents/src/tmux/pane.ts"] as const,
  ].filter(([, path]) => existsSync(path)),
);

export default defineConfig({
  entry,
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
  dts: { compilerOptions: { ignoreDeprecations: "6.0" } },
});
