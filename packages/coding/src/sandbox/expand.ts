import { readdir } from "node:fs/promises";
import { basename, join, resolve } from "node:path";
import picomatch from "picomatch";
import type { PathPattern } from "./file-policy.js";

/** Large, and not where people keep what they protect. A pattern that names one still reaches into it. */
const NOT_SEARCHED = new Set(["node_modules", ".git"]);
const MAX_FOLDERS_SEARCHED = 50_000;

interface Search {
  readonly depth: number;
  readonly glob: string;
  readonly matches: (relativePath: string, name: string) => boolean;
}

/**
 * The paths that the patterns stand for now, since a mount needs a path. A pattern without wildcards gives
 * its path whether or not that exists. One that starts above a working directory, with `**`, is looked for
 * only inside those.
 */
export async function expand(
  patterns: readonly PathPattern[],
  workingDirectories: readonly string[],
): Promise<string[]> {
  const found: string[] = [];
  const searches = new Map<string, Search[]>();
  for (const { base, glob: given, except = [] } of patterns) {
    const segments = (given.replace(/(^|\/)\*\*$|\/$/, "") || ".").split("/");
    const firstWild = segments.findIndex((segment) => /[*?[]/.test(segment));
    const literal = (parts: string[]): string => resolve(base, ...parts.map((part) => part.replace(/\\(.)/g, "$1")));
    // A name such as `[id]` may be meant as it stands, and `**/.env` also stands for an `.env` that is yet to come.
    const atTop = segments.length > 1 && segments[0] === "**" ? segments.slice(1) : segments;
    if (!/[*?]/.test(atTop.join())) found.push(literal(atTop));
    if (firstWild < 0) continue;

    const start = literal(segments.slice(0, firstWild));
    const rest = segments.slice(firstWild);
    const glob = rest.join("/");
    const options = { dot: true, nobrace: true, noextglob: true };
    const isExempt = picomatch([...except], options);
    // Most rules name a file at any depth, and a name is far cheaper to match than a path.
    const isByName = rest.length === 2 && rest[0] === "**";
    const expression = picomatch.makeRe((isByName ? glob.slice(3) : glob).replace(/[()|]/g, "\\$&"), options);
    const prefix = segments.slice(0, firstWild).join("/");
    const matches = (path: string, name: string): boolean =>
      expression.test(isByName ? name : path) && !isExempt(join(prefix, path));
    const search = { glob, matches, depth: rest.includes("**") ? Infinity : rest.length };
    for (const root of start === "/" && rest[0] === "**" ? workingDirectories : [start]) {
      searches.set(root, [...(searches.get(root) ?? []), search]);
    }
  }
  for (const [root, ofRoot] of searches) found.push(...(await walk(root, ofRoot)));
  return found;
}

async function walk(root: string, searches: readonly Search[]): Promise<string[]> {
  const found: string[] = [];
  const maxDepth = Math.max(...searches.map(({ depth }) => depth));
  const isSearched = (folder: string): boolean =>
    !NOT_SEARCHED.has(basename(folder)) || searches.some(({ glob }) => glob.includes(basename(folder)));
  let folders = [""];
  for (let depth = 1, seen = 0; folders.length > 0 && depth <= maxDepth; depth++) {
    seen += folders.length;
    if (seen > MAX_FOLDERS_SEARCHED) {
      const globs = searches.map(({ glob }) => glob).join(", ");
      throw new Error(
        `The sandbox would have to search over ${MAX_FOLDERS_SEARCHED} folders of ${root} for ${globs}. Narrow those rules.`,
      );
    }
    const next: string[] = [];
    await Promise.all(
      folders.map(async (folder) => {
        for (const entry of await readdir(join(root, folder), { withFileTypes: true }).catch(unlessGone)) {
          const path = folder ? `${folder}/${entry.name}` : entry.name;
          if (searches.some(({ matches }) => matches(path, entry.name))) found.push(join(root, path));
          else if (entry.isDirectory() && isSearched(path)) next.push(path);
        }
      }),
    );
    folders = next;

    /** A folder that cannot be listed may hold a match, and a command could make it readable again. */
    function unlessGone(error: NodeJS.ErrnoException): [] {
      if (error.code === "EACCES" && error.path) found.push(error.path);
      else if (error.code !== "ENOENT" && error.code !== "ENOTDIR") throw error;
      return [];
    }
  }
  return found;
}
