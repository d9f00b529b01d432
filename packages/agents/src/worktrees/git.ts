import { text } from "node:stream/consumers";
import { type Env, type Spawn, systemClock } from "@halyard/core";

const TIMEOUT_MS = 5 * 60_000;
/** A repository's own hooks and monitor are programs that nobody has approved. */
const SETTINGS = ["-c", "core.hooksPath=/dev/null", "-c", "core.fsmonitor=false"];

const FILTER_SETTING = /^(filter\.[^\n]*\.(?:clean|smudge|process))\n(.*)$/s;
const LFS_COMMAND = /^git-lfs (clean|smudge|filter-process)( --skip)?( -- %f)?$/;

const OVERRIDES: Env = {
  GIT_TERMINAL_PROMPT: "0",
  GIT_ASKPASS: "",
  GCM_INTERACTIVE: "never",
  SSH_ASKPASS_REQUIRE: "never",
  // A host that runs inside a git hook has these, and they would point every command at its repository.
  GIT_DIR: undefined,
  GIT_WORK_TREE: undefined,
  GIT_INDEX_FILE: undefined,
  GIT_COMMON_DIR: undefined,
};

/** Gives what git printed, and throws its complaint if it fails. */
export type Git = (cwd: string, ...args: readonly string[]) => Promise<string>;

/** A git that never prompts. An abort does not reach it, since half a checkout is worse than a late one. */
export function gitWith(spawn: Spawn, env: Env): Git {
  return async (cwd, ...args) => {
    const child = await spawn({ program: "git", args: [...SETTINGS, ...args], cwd, env: { ...env, ...OVERRIDES } });
    const cancelTimer = systemClock.setTimer(TIMEOUT_MS, () => void child.kill());
    const [printed, complaint, { code }] = await Promise.all([
      text(child.stdout),
      text(child.stderr),
      child.exited,
    ]).finally(cancelTimer);
    if (code !== 0) throw new Error(`git ${args[0]} failed: ${complaint.trim() || "it was stopped"}`);
    return printed.replace(/\n$/, "");
  };
}

/** A checkout runs the repository's filters, and would be wrong without them. Git LFS's are known. */
export async function requireNoOwnFilter(git: Git, cwd: string): Promise<void> {
  const fields = (await git(cwd, "config", "--list", "--show-scope", "--null")).split("\0");
  for (const [at, scope] of fields.entries()) {
    if (at % 2 === 1 || (scope !== "local" && scope !== "worktree")) continue;
    const [, key, command = ""] = FILTER_SETTING.exec(fields[at + 1] ?? "") ?? [];
    if (key === undefined || command === "" || LFS_COMMAND.test(command)) continue;
    throw new Error(`A checkout would run the program in this repository's ${key}. That needs \`trustProject\`.`);
  }
}
