import type { RunScope, Spawn } from "@halyard/core";
import { GitQuery } from "./git-query.js";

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
  const git = new GitQuery(spawn, { directory: run.view.cwd, env: run.env, signal: run.signal });
  const [status, commits] = await Promise.all(
    [
      git.unfilteredOutput(["status", "--porcelain", "--branch", "--ignore-submodules=all"]),
      git.output(["log", "-5", "--no-show-signature", "--no-color", "--format=%h %s"]),
    ].map((output) => output.catch(() => undefined)),
  );
  if (status === undefined) return undefined;
  const parts = [`Git status when this session began. It is not kept up to date:\n${shown(status)}`];
  return [...parts, ...(commits ? [`Latest commits:\n${shown(commits)}`] : [])].join("\n\n");
}

/** Names and subjects are other people's text, and must not close the reminder that they stand in. */
function shown(printed: string): string {
  const lines = printed.trimEnd().split("\n");
  const kept = lines.slice(0, MAX_STATUS_LINES).map((line) => line.slice(0, MAX_LINE_CHARS).replaceAll("<", "‹"));
  return [...kept, ...(lines.length > kept.length ? [`… and ${lines.length - kept.length} more`] : [])].join("\n");
}
