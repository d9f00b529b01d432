import { randomUUID } from "node:crypto";
import { lstat, readlink, rename, symlink } from "node:fs/promises";
import { dirname } from "node:path";
import { messageOf } from "@halyard/core";

/** By path: a link's target, `true` for anything else, and `false` for nothing. */
type Looks = ReadonlyMap<string, string | boolean>;

async function looksOf(paths: readonly string[]): Promise<Looks> {
  const entries = paths.map(async (path) => {
    const stats = await lstat(path).catch(() => undefined);
    return [path, stats?.isSymbolicLink() ? await readlink(path) : stats !== undefined] as const;
  });
  return new Map(await Promise.all(entries));
}

function foldersAbove(path: string): string[] {
  const parent = dirname(path);
  return parent === "/" ? [] : [...foldersAbove(parent), parent];
}

/**
 * For protected paths that no mount can hold. The returned function renames whatever has taken their
 * place since, so that nothing is lost and nothing takes effect, and says what it did.
 */
export async function rememberPaths(paths: readonly string[]): Promise<() => Promise<string[]>> {
  const watched = [...new Set([...paths.flatMap(foldersAbove), ...paths])];
  const before = await looksOf(watched);
  return async () => {
    const now = await looksOf(watched);
    const isRelinked = (path: string): boolean =>
      before.get(path) !== now.get(path) && [before, now].some((looks) => typeof looks.get(path) === "string");
    // A new link on the way is moved itself. Following it would move a file outside the sandbox.
    const changed = paths.flatMap(
      (path) => [...foldersAbove(path), path].find(isRelinked) ?? (now.get(path) && !before.get(path) ? path : []),
    );
    return Promise.all([...new Set(changed)].map((path) => restore(path, before.get(path), now.get(path) !== false)));
  };
}

async function restore(path: string, was: string | boolean | undefined, isTaken: boolean): Promise<string> {
  const aside = `${path}.blocked-${randomUUID().slice(0, 8)}`;
  try {
    if (isTaken) await rename(path, aside);
    if (typeof was === "string") await symlink(was, path);
  } catch (error) {
    return `${path} is protected, and the command changed it. Tell the user, since it could not be put back: ${messageOf(error)}`;
  }
  return isTaken
    ? `${path} is protected, so what the command put there was moved to ${aside}.`
    : `The link ${path} is protected, so it was put back.`;
}
