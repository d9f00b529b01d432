import { randomUUID } from "node:crypto";
import { lstat, readlink, rename, symlink } from "node:fs/promises";

/** `undefined` if nothing is there. */
async function looksOf(path: string): Promise<{ readonly link: string | undefined } | undefined> {
  const stats = await lstat(path).catch(() => undefined);
  return stats && { link: stats.isSymbolicLink() ? await readlink(path) : undefined };
}

/**
 * For protected paths that no mount can hold. The returned function renames whatever has taken their
 * place since, so that nothing is lost and nothing takes effect, and says what it did.
 */
export async function rememberPaths(paths: readonly string[]): Promise<() => Promise<string[]>> {
  const before = await Promise.all(paths.map(looksOf));
  return async () => {
    const notes = paths.map(async (path, index) => {
      const [was, now] = [before[index], await looksOf(path)];
      if (was ? was.link === now?.link : !now) return [];
      const aside = `${path}.blocked-${randomUUID().slice(0, 8)}`;
      if (now) await rename(path, aside);
      if (was?.link) await symlink(was.link, path);
      return now
        ? `${path} is protected, so what the command put there was moved to ${aside}.`
        : `The link ${path} is protected, so it was put back.`;
    });
    return (await Promise.all(notes)).flat();
  };
}
