import { fileURLToPath } from "node:url";
import { defineConfig } from "vitest/config";

const packages = fileURLToPath(new URL("packages", import.meta.url));

export default defineConfig({
  resolve: {
    alias: [
      { find: /^halyard$/, replacement: `${packages}/sdk/src/index.ts` },
      { find: /^@?halyard\/([\w-]+)$/, replacement: `${packages}/$1/src/index.ts` },
    ],
  },
  test: {
    include: ["{packages,test,examples}/**/*.test.{ts,tsx}"],
    setupFiles: ["test/support/isolate.ts"],
    // Most tests wait on processes and sockets. The full-size ones fill the cores by themselves.
    ...(!process.env.HALYARD_TEST_FULL && { maxWorkers: "100%" }),
    testTimeout: 30_000,
  },
});
