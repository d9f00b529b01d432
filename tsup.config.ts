import { existsSync, readdirSync } from "node:fs";
import { defineConfig } from "tsup";

const entry = Object.fromEntries(
  readdirSync("packages")
    .map((name) => [name === "sdk" ? "index" : name, `packages/${name}/src/index.ts`] as const)
    .filter(([, path]) => existsSync(path)),
);

export default defineConfig({
  entry,
  format: "esm",
  target: "node20",
  splitting: true,
  clean: true,
  removeNodeProtocol: false,
  dts: { compilerOptions: { ignoreDeprecations: "6.0" } },
});
