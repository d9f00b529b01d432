import { randomUUID } from "node:crypto";
import { lstatSync, readlinkSync } from "node:fs";
import { rename, symlink } from "node:fs/promises";
import { dirname } from "node:path";
import { messageOf } from "@halyard/core";

/** By path: a link's target, `true` for anything else, and `false` for nothing. */
type Looks = ReadonlyMap<string, string | boolean>;

function looksOf(paths: readonly string[]): Looks {
  return new Map(paths.map((path) => [path, lookOf(path)]));
}

function lookOf(path: string): string | boolean {
  try {
    const stats = lstatSync(path, { throwIfNoEntry: false });
    return stats?.isSymbolicLink() ? readlinkSync(path) : stats !== undefined;
  } catch {
    return false;
  }
}

function foldersAbove(path: string): string[] {
  const parent = dirname(path);
  return parent === "/" ? [] : [...foldersAbove(parent), parent];
}

/**
 * For protected paths that no mount can hold. The returned function renames whatever has taken their
 * place since, so that nothing is lost and nothing takes effect, and says what it did.
 */
export function rememberPaths(paths: readonly string[]): () => Promise<string[]> {
  const watched = [...new Set([...paths.flatMap(foldersAbove), ...paths])];
  const before = looksOf(watched);
  return () => {
    const now = looksOf(watched);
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
