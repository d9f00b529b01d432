import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdtempSync, readFileSync, rmSync, symlinkSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { build } from "esbuild";
import { afterAll, beforeAll, onTestFinished } from "vitest";
import { tempFolder } from "./index.js";

const fromRoot = (path) => fileURLToPath(new URL(`../../${path}`, import.meta.url));

/** Builds the worker once for a test file, since a test may start a hundred. Gives a maker of services. */
export function useStoreWorkers() {
  const outdir = mkdtempSync(join(tmpdir(), "halyard-worker-"));
  beforeAll(async () => {
    symlinkSync(fromRoot("node_modules"), join(outdir, "node_modules"));
    await build({
      entryPoints: [fromRoot("test/fixtures/store-worker.ts")],
      outdir,
      outExtension: { ".js": ".mjs" },
      bundle: true,
      splitting: true,
      format: "esm",
      platform: "node",
      packages: "external",
    });
  });
  afterAll(() => rmSync(outdir, { recursive: true, force: true }));

  /** Processes on the store at `place`, and what they have recorded. */
  return (place) => {
    const ledger = tempFolder();
    const command = [process.execPath, join(outdir, "store-worker.mjs"), JSON.stringify({ place, ledger })];
    return {
      start: (launcher = []) => startWorker([...launcher, ...command]),
      startMany: (count) => Promise.all(Array.from({ length: count }, () => startWorker(command))),
      recorded(name) {
        const text = existsSync(join(ledger, name)) ? readFileSync(join(ledger, name), "utf8") : "";
        return text
          .split("\n")
          .slice(0, -1)
          .map((line) => JSON.parse(line));
      },
    };
  };
}

async function startWorker([program, ...values]) {
  const child = spawn(program, values, { stdio: ["ignore", "inherit", "inherit", "ipc"] });
  const exited = once(child, "exit");
  const kill = () => {
    child.kill("SIGKILL");
    return exited;
  };
  onTestFinished(async () => void (await kill()));
  const died = exited.then(([code, signal]) => [
    { error: { code: signal ?? code, message: "The worker has exited." } },
  ]);
  const answer = async () => {
    const [{ value, error }] = await Promise.race([once(child, "message"), died]);
    if (error) throw Object.assign(new Error(error.message), error);
    return value;
  };
  await answer();
  return {
    child,
    exited,
    kill,
    call(name, ...values) {
      child.send({ name, values });
      return answer();
    },
  };
}
