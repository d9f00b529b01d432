import { dirname, isAbsolute, relative, sep } from "node:path";
import picomatch from "picomatch";

const MAX_PATTERNS = 1000;
const MAX_PATTERN_CHARS = 1000;
/** Matching takes time that is exponential in the wildcards that compete for the same text. */
const MAX_COMPETING_WILDCARDS = 4;
const MAX_BRACE_COMBINATIONS = 256;

export function isInside(path: string, directory: string): boolean {
  const route = relative(directory, path);
  return route !== ".." && !route.startsWith(`..${sep}`) && !isAbsolute(route);
}

/** From `directory` up to `top`, or to the root of the file system. */
export function ancestry(directory: string, top: string | undefined): string[] {
  const parent = dirname(directory);
  const isLast = parent === directory || (top !== undefined && !isInside(parent, top));
  return isLast ? [directory] : [directory, ...ancestry(parent, top)];
}

/** Throws for globs that are past a limit. */
export function checkPatterns(patterns: readonly string[]): void {
  if (patterns.length > MAX_PATTERNS) throw new Error(`it has more than ${MAX_PATTERNS} path patterns`);
  for (const pattern of patterns) {
    if (pattern.length > MAX_PATTERN_CHARS) throw new Error(`a path pattern is over ${MAX_PATTERN_CHARS} characters`);
    const runs = [pattern.split("**"), ...pattern.split("/").map((segment) => segment.split(/\*+/))];
    if (runs.some((parts) => parts.length - 1 > MAX_COMPETING_WILDCARDS)) {
      throw new Error(`the pattern ${pattern} has more than ${MAX_COMPETING_WILDCARDS} \`**\`, or \`*\` in one name`);
    }
    if (pattern.split("{").reduce((ways, part) => ways * part.split(",").length, 1) > MAX_BRACE_COMBINATIONS) {
      throw new Error(`the braces in the pattern ${pattern} have more than ${MAX_BRACE_COMBINATIONS} combinations`);
    }
  }
}

/** Tests absolute paths against globs that start at `base`. A folder's pattern covers what is in it. */
export function pathMatcher(patterns: readonly string[], base: string): (path: string) => boolean {
  const globs = patterns.map((pattern) =>
    pattern
      .replace(/\\(?=[\w*.])/g, "/")
      .replace(/^(!?)\.?\/|\/$/g, "$1")
      // picomatch would read these as a regular expression, which can backtrack, and which misses `app/(shop)`.
      .replace(/\\?([()+|])/g, "[$1]"),
  );
  const covering = (some: string[]): string[] => some.flatMap((glob) => (glob ? [glob, `${glob}/**/*`] : "**"));
  const ignore = covering(globs.filter((glob) => glob.startsWith("!")).map((glob) => glob.slice(1)));
  const wanted = covering(globs.filter((glob) => !glob.startsWith("!")));
  const matches = picomatch(wanted.length > 0 ? wanted : "**", { dot: true, noextglob: true, ignore });
  return (path) => isInside(path, base) && matches(relative(base, path).replaceAll(sep, "/"));
}
