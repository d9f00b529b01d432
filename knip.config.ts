import { readFileSync } from "node:fs";
import type { KnipConfig } from "knip";

const { dependencies, peerDependencies } = JSON.parse(readFileSync("package.json", "utf8")) as Record<string, object>;

export default {
  workspaces: {
    "packages/agents": { entry: ["src/tmux/pane.ts"] },
    "packages/temporal": { entry: ["src/workflows.ts"] },
    ".": {
      entry: [
        "examples/*.ts",
        "examples/fleet/worker.ts",
        "examples/web/client/main.tsx",
        "examples/*/main.{ts,tsx}",
        "bench/*.ts",
        "bench/agents/api.ts",
        "bench/soak/api.ts",
        "bench/compare/{rounds,worker}.ts",
        "test/support/long-host.ts",
        "scripts/mcp-conformance-client.ts",
      ],
      project: ["{examples,scripts,test,bench}/**/*.{ts,tsx}", "!**/fixtures/**"],
      ignoreBinaries: ["bwrap", "openssl", "pgrep", "tmux", "unshare"],
      ignoreDependencies: [
        // The root lists what the workspaces need, and a test keeps the two in step.
        ...Object.keys({ ...dependencies, ...peerDependencies }),
        // Run by scripts/check-package.ts.
        ...["@arethetypeswrong/cli", "esbuild", "publint"],
      ],
    },
  },
} satisfies KnipConfig;
