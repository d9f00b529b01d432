import { text } from "node:stream/consumers";
import { onAbort, type RunScope, type Spawn, systemClock } from "@halyard/core";

const GIT_TIMEOUT_MS = 3000;
const MAX_STATUS_LINES = 40;
const MAX_LINE_CHARS = 200;

/** In the host's time zone. */
export function today({ deps }: RunScope): string {
  const now = deps.clock.now();
  const local = new Date(now - new Date(now).getTimezoneOffset() * 60_000);
  return `Today's date: ${local.toISOString().slice(0, 10)}`;
}

/** The branch, the changed files and the latest commits. Nothing outside a repository, or if git is missing or slow. */
export async function gitSnapshot(spawn: Spawn, run: RunScope): Promise<string | undefined> {
  // A repository's own settings can name programs, and nobody has approved running those.
  const git = (args: readonly string[], env = {}): Promise<string | undefined> =>
    output(spawn, ["--no-optional-locks", "-c", "core.fsmonitor=false", ...args], env, run).catch(() => undefined);
  const [filterKeys, commits] = await Promise.all([
    git(["config", "--null", "--name-only", "--get-regexp", "^filter\\..*\\.(clean|process|required)$"]),
    git(["log", "-5", "--no-show-signature", "--no-color", "--format=%h %s"]),
  ]);
  const keys = filterKeys?.split("\0").filter(Boolean) ?? [];
  const withoutFilters = Object.fromEntries([
    ["GIT_CONFIG_COUNT", String(keys.length)],
    ...keys.flatMap((key, index) => [
      [`GIT_CONFIG_KEY_${index}`, key],
      [`GIT_CONFIG_VALUE_${index}`, ""],
    ]),
  ]);
  const status = await git(
    ["status", "--porcelain", "--branch", "--ignore-submodules=all"],
    keys.length > 0 ? withoutFilters : {},
  );
  if (status === undefined) return undefined;
  const parts = [`Git status when this session began. It is not kept up to date:\n${shown(status)}`];
  return [...parts, ...(commits ? [`Latest commits:\n${shown(commits)}`] : [])].join("\n\n");
}

async function output(
  spawn: Spawn,
  args: readonly string[],
  env: Record<string, string>,
  run: RunScope,
): Promise<string | undefined> {
  const child = await spawn({ program: "git", args, cwd: run.view.cwd, env: { ...run.env, ...env } });
  const stop = (): void => void child.kill();
  const cleanUps = [systemClock.setTimer(GIT_TIMEOUT_MS, stop), onAbort(run.signal, stop)];
  try {
    const [printed, , { code }] = await Promise.all([text(child.stdout), text(child.stderr), child.exited]);
    return code === 0 ? printed : undefined;
  } finally {
    for (const cleanUp of cleanUps) cleanUp();
  }
}

/** Names and subjects are other people's text, and must not close the reminder that they stand in. */
function shown(printed: string): string {
  const lines = printed.trimEnd().split("\n");
  const kept = lines.slice(0, MAX_STATUS_LINES).map((line) => line.slice(0, MAX_LINE_CHARS).replaceAll("<", "‹"));
  return [...kept, ...(lines.length > kept.length ? [`… and ${lines.length - kept.length} more`] : [])].join("\n");
}
