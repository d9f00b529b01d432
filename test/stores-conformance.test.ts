import { memoryStore } from "halyard";
import { fileStore } from "halyard/file-store";
import { describe, test } from "vitest";
import { storeConformance } from "../packages/testing/src/store-conformance/index.js";
import { tempFolder } from "./support/index.js";

describe.each([
  ["memory", memoryStore],
  ["file", () => fileStore(tempFolder(), { leaseMs: 2_000 })],
])("the %s store", (_, open) => {
  for (const { name, run } of storeConformance()) test(name, () => run(open()));
});
