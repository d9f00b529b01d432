import { resolve } from "node:path";
import type { PathPattern, RuledPaths } from "@halyard/tools";
import { TreeSearch } from "./tree-search.js";

/** Turns patterns into the paths that they stand for now, since a mount needs a path. */
export class PathFinder {
  readonly #searches = new Map<string, TreeSearch>();

  /**
   * A pattern without wildcards gives its path whether or not that exists. One that starts at the root of
   * the file system with `**` is looked for only inside the working directories. For the patterns of
   * rules, `covers` has the last word.
   */
  async find(
    patterns: readonly PathPattern[],
    workingDirectories: readonly string[],
    covers?: RuledPaths["covers"],
  ): Promise<string[]> {
    const ignoresCase = covers !== undefined;
    const isWanted = covers ?? (() => true);
    let found: string[] = [];
    const globsByRoot = new Map<string, Set<string>>();
    for (const { base, glob } of patterns) {
      const segments = (glob.replace(/(^|\/)\*\*$|\/$/, "") || ".").split("/");
      const firstWild = segments.findIndex((segment) => /[*?[]/.test(segment));
      const literal = (parts: string[]): string => resolve(base, ...parts.map((part) => part.replace(/\\(.)/g, "$1")));
      // A name such as `[id]` may be meant as it stands, and `**/.env` also stands for an `.env` that is yet to come.
      const atTop = segments.length > 1 && segments[0] === "**" ? segments.slice(1) : segments;
      if (!/[*?]/.test(atTop.join()) && isWanted(literal(atTop))) found.push(literal(atTop));
      if (firstWild < 0) continue;

      const start = literal(segments.slice(0, firstWild));
      const rest = segments.slice(firstWild);
      for (const root of start === "/" && rest[0] === "**" ? workingDirectories : [start]) {
        globsByRoot.set(root, (globsByRoot.get(root) ?? new Set<string>()).add(rest.join("/")));
      }
    }
    for (const [root, globs] of globsByRoot) {
      const key = JSON.stringify([root, ignoresCase, ...globs]);
      const search = this.#searches.get(key) ?? new TreeSearch(root, [...globs], ignoresCase);
      this.#searches.set(key, search);
      found = found.concat(await search.matches(isWanted));
    }
    return found;
  }
}
