import { stat } from "node:fs/promises";
import { resolve } from "node:path";
import type { RunScope } from "@halyard/core";
import type { EventFields } from "./events.js";
import { HookSession } from "./hook-session.js";

// Files are compared before each request. A watcher would hold a handle for every idle session, and the
// model could not hear of a change any sooner.

async function looksOf(path: string): Promise<string | undefined> {
  const stats = await stat(path).catch(() => undefined);
  return stats && `${stats.ino} ${stats.size} ${stats.mtimeMs}`;
}

export async function watch(run: RunScope, paths: readonly string[]): Promise<void> {
  const { watched } = HookSession.of(run);
  const fresh = paths.map((path) => resolve(run.view.cwd, path)).filter((path) => !watched.has(path));
  await Promise.all(fresh.map(async (path) => watched.set(path, await looksOf(path))));
}

/** What has happened to the watched files since the last call. */
export async function fileChanges(run: RunScope): Promise<EventFields["FileChanged"][]> {
  const { watched } = HookSession.of(run);
  const changes = [...watched].map(async ([path, before]): Promise<EventFields["FileChanged"][]> => {
    const now = await looksOf(path);
    watched.set(path, now);
    if (now === before) return [];
    return [{ file_path: path, event: before === undefined ? "add" : now === undefined ? "unlink" : "change" }];
  });
  return (await Promise.all(changes)).flat();
}
