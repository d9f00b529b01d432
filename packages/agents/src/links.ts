import { lstat } from "node:fs/promises";
import { join, normalize, sep } from "node:path";

/** A repository can hold a link where a folder is expected, and so send writes anywhere. */
export async function requireNoLink(root: string, route: string): Promise<void> {
  let path = root;
  for (const name of normalize(route).split(sep)) {
    path = join(path, name);
    const info = await lstat(path).catch(() => undefined);
    if (!info) return;
    if (info.isSymbolicLink()) throw new Error(`${path} is a link, and must be a real folder.`);
  }
}
