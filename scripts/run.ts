import { execFileSync } from "node:child_process";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";

export const root = join(import.meta.dirname, "..");

const scratch = mkdtempSync(join(tmpdir(), "halyard-check-"));
process.on("exit", () => rmSync(scratch, { recursive: true, force: true }));

/** A folder outside the checkout, removed when the script ends. */
export function scratchFolder(): string {
  return mkdtempSync(join(scratch, "folder-"));
}

/** Runs a build tool. Throws if it fails. */
export function run(cwd: string, program: string, ...args: string[]): string {
  console.log(`$ ${[program, ...args].join(" ")}`);
  const env = { ...process.env, PATH: `${join(root, "node_modules/.bin")}:${process.env.PATH}` };
  try {
    return execFileSync(program, args, { cwd, env, encoding: "utf8", stdio: "pipe" });
  } catch (error) {
    const { stdout, stderr } = error as { stdout?: string; stderr?: string };
    throw new Error(`${program} failed:\n${stdout}${stderr}`);
  }
}

/** Runs an agent program with an empty home and no provider variables. Throws if it fails or does not exit unaided. */
export function runIsolated(cwd: string, program: string, ...args: string[]): string {
  console.log(`$ ${[program, ...args].join(" ")}`);
  const env = { PATH: `${join(root, "node_modules/.bin")}:${process.env.PATH}`, HOME: scratchFolder() };
  return execFileSync(program, args, {
    cwd,
    env,
    encoding: "utf8",
    timeout: 120_000,
    stdio: ["ignore", "pipe", "inherit"],
  });
}
