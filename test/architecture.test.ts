import { readdirSync, readFileSync } from "node:fs";
import { expect, test } from "vitest";

// The linter holds each package's imports to its manifest. This holds the manifests to the design.
const manifest = (path) => JSON.parse(readFileSync(new URL(`../${path}/package.json`, import.meta.url), "utf8"));
const root = manifest(".");
const packages = readdirSync(new URL("../packages", import.meta.url));
const MAY_IMPORT_ANY = ["sdk", "testing", "file-store", "postgres", "temporal", "ai-sdk", "otel"];

test.each(packages)("%s is exported, and depends only on what it may", (name) => {
  expect(root.exports).toHaveProperty([name === "sdk" ? "." : `./${name}`]);
  const allowed = [
    ...Object.keys({ ...root.dependencies, ...root.peerDependencies }),
    ...(MAY_IMPORT_ANY.includes(name) ? packages : ["core", "tools"]).map((other) => `@halyard/${other}`),
  ];
  const { dependencies, peerDependencies } = manifest(`packages/${name}`);
  const used = Object.keys({ ...dependencies, ...peerDependencies });
  expect(used.filter((dependency) => name === "core" || !allowed.includes(dependency))).toEqual([]);
});

test("the root depends on nothing that no package uses", () => {
  const manifests = packages.map((name) => manifest(`packages/${name}`));
  const used = manifests.flatMap((one) => Object.keys({ ...one.dependencies, ...one.peerDependencies }));
  expect(used).toEqual(expect.arrayContaining(Object.keys({ ...root.dependencies, ...root.peerDependencies })));
});

test("the lock file names no download address", () => {
  expect(readFileSync(new URL("../package-lock.json", import.meta.url), "utf8")).not.toMatch(/"resolved": "https?:/);
});
