import { type Stats, statSync } from "node:fs";

/** Tells whether what was read is still what is there. */
export type Watch = () => boolean;

/** File systems stamp times coarsely, so a second write this soon after the first may leave no trace. */
const TIMESTAMP_GRAIN_MS = 2000;

/** Follows links. Throws if something is there that cannot be reached. */
export function statOf(path: string): Stats | undefined {
  try {
    return statSync(path, { throwIfNoEntry: false });
  } catch (error) {
    if (["ENOTDIR", "ENAMETOOLONG"].includes((error as NodeJS.ErrnoException).code ?? "")) return undefined;
    throw error;
  }
}

/** Costs one `stat`. `hasSameContent` is consulted only while the timestamps prove nothing. */
export function watchPath(path: string, seen: Stats | undefined, hasSameContent: () => boolean): Watch {
  if (!seen) return () => statOf(path) === undefined;
  const { ino, size, mtimeMs, ctimeMs } = seen;
  const isRecent = (): boolean => Date.now() - ctimeMs < TIMESTAMP_GRAIN_MS;
  let isInDoubt = isRecent();
  return () => {
    const now = statOf(path);
    if (now?.ino !== ino || now.size !== size || now.mtimeMs !== mtimeMs || now.ctimeMs !== ctimeMs) return false;
    if (!isInDoubt) return true;
    isInDoubt = isRecent();
    return hasSameContent();
  };
}
