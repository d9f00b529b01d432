import type { Dirent, Stats } from "node:fs";
import { basename, dirname, isAbsolute, join, sep } from "node:path";
import { matchesPieces } from "@halyard/tools";

// Importing node:fs as a module loads its streams and promises too, which every agent would pay for at start-up.
const { lstatSync, readdirSync, readlinkSync, realpathSync } = process.getBuiltinModule("node:fs");

// These calls are synchronous: each takes microseconds, and a trip through the thread pool costs several times that.

const MAX_LINKS = 40;
const MAX_ENTRIES = 50_000;

/** How many more directory entries one verdict may look at. */
export interface Allowance {
  entries: number;
}

export function newAllowance(): Allowance {
  return { entries: MAX_ENTRIES };
}

export function entryAt(path: string): Stats | undefined {
  try {
    return lstatSync(path, { throwIfNoEntry: false });
  } catch {
    return undefined;
  }
}

/** With every link resolved, also where the path or a link's target does not exist yet. */
export function realPath(path: string, links = 0): string {
  const missing: string[] = [];
  let existing = path;
  for (; !entryAt(existing) && existing !== dirname(existing); existing = dirname(existing))
    missing.push(basename(existing));
  const rest = missing.reverse().join(sep);
  if (links > MAX_LINKS) throw new Error(`${path} leads through too many links.`);
  let found: string;
  try {
    found = join(realpathSync.native(existing), rest);
  } catch {
    const target = readlinkSync(existing);
    return realPath([...(isAbsolute(target) ? [] : [dirname(existing)]), target, ...missing].join(sep), links + 1);
  }
  // Stepping back out of a folder that is yet to be made can lead to a link that exists.
  return missing.includes("..") ? realPath(found, links + 1) : found;
}

function entriesOf(folder: string): Dirent[] {
  try {
    return readdirSync(folder, { withFileTypes: true });
  } catch {
    return [];
  }
}

/** What the shell would make of a pattern. `undefined` if that is too much, or a name could pass for an option. */
export function expandGlob(pattern: string, allowance: Allowance): string[] | undefined {
  let paths = [""];
  for (const segment of pattern.split("/").slice(1)) {
    const pieces = segment.split("*");
    const next: string[] = [];
    for (const folder of paths) {
      if (pieces.length === 1) {
        next.push(`${folder}/${segment}`);
        continue;
      }
      if (allowance.entries < 0) return undefined;
      const names = entriesOf(`${folder}/`).map(({ name }) => name);
      allowance.entries -= names.length + 1;
      // Older shells let `.*` match `..`.
      const matches = [...names, ".."].filter(
        (name) => (name[0] !== "." || segment[0] === ".") && matchesPieces(pieces, name),
      );
      if (matches.some((name) => name[0] === "-")) return undefined;
      next.push(...matches.map((name) => `${folder}/${name}`));
    }
    paths = next;
  }
  return paths;
}

/** The paths below a folder, relative to it and without following links. `undefined` ends a list that is cut short. */
export function* walk(folder: string, allowance: Allowance): Generator<string | undefined> {
  const queue = [""];
  if (allowance.entries < 0) return yield undefined;
  for (const route of queue) {
    for (const entry of entriesOf(folder + route)) {
      if (--allowance.entries < 0) return yield undefined;
      yield route + sep + entry.name;
      if (entry.isDirectory()) queue.push(route + sep + entry.name);
    }
  }
}
