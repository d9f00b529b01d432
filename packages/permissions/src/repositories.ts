import { dirname, join } from "node:path";
import type { ToolContext } from "@halyard/tools";
import { entryAt } from "./disk.js";
import type { Footprint } from "./footprint.js";
import { isInside } from "./places.js";

/** A repository's configuration can run programs, so only the one that the session is in is trusted. */
export function isOwnRepository(folder: string, cwd: readonly string[], { isLocal }: Footprint): boolean {
  for (let at = folder; !cwd.includes(at); at = dirname(at)) {
    if (!isLocal || !isInside(at, cwd) || entryAt(join(at, ".git")) || entryAt(join(at, "HEAD"))) return false;
  }
  return true;
}

/** Each costs a few runs of git. */
const MAX_QUERIES = 16;

/** The files whose content a call's git commands may print. `undefined` if that cannot be told. */
export async function printedByGit(
  footprint: Footprint,
  cwd: readonly string[],
  { env, signal }: ToolContext,
): Promise<string[] | undefined> {
  const printers = footprint.targets.filter(({ access }) => access.listPrinted);
  if (printers.length === 0) return [];
  if (printers.length > MAX_QUERIES || !footprint.isLocal) return undefined;
  const mayChange = footprint.commandLines.some(({ steps }) => steps.some(({ part }) => part.effect !== "reads"));
  const lists = await Promise.all(
    printers.map(async ({ access, paths }) => {
      const directory = paths.at(-1);
      if (directory === undefined || !isOwnRepository(directory, cwd, footprint)) return undefined;
      return access.listPrinted?.({ directory, env, signal, mayChange });
    }),
  );
  return lists.every((list) => list !== undefined) ? [...new Set(lists.flat())] : undefined;
}
