import { existsSync, realpathSync, statSync } from "node:fs";
import { mkdir, readdir } from "node:fs/promises";
import { dirname, join } from "node:path";
import type { PathPattern, RuledPaths } from "@halyard/tools";
import type { FilePolicy } from "./file-policy.js";
import { linkedWorktreeAt } from "./linked-worktree.js";
import type { PathFinder } from "./path-finder.js";
import type { ScratchPaths } from "./scratch.js";

export interface Zone {
  /** It exists, and holds no link. */
  readonly path: string;
  readonly access: "write" | "read" | "none";
  readonly isDirectory: boolean;
}

/** How the file system looks from inside. What no zone covers can be read. */
export interface Layout {
  /** Outer ones first. */
  readonly zones: readonly Zone[];
  /** Paths that must not change and that no mount can hold: they are missing, or they are links. */
  readonly unguarded: readonly string[];
}

/** Inside `.git`, what makes git run a program. The rest stays writable, so that commits work. */
const GIT_CONTROLS = ["hooks", "config", "config.worktree", "commondir"];
const OTHER_REPOSITORIES = ["modules", "worktrees"];
/** Each is a mount, and bubblewrap takes 9,000 arguments. */
const MAX_ZONES = 2000;

export function isWithin(path: string, folder: string): boolean {
  return path === folder || path.startsWith(folder === "/" ? "/" : `${folder}/`);
}

interface Found extends Omit<Zone, "access"> {
  readonly given: string;
}

/** Synchronous, since most of them are missing, and each would cost a trip to the thread pool and an error. */
function existing(paths: readonly string[]): Found[] {
  return [...new Set(paths)].flatMap((given) => {
    try {
      const stats = statSync(given, { throwIfNoEntry: false });
      return stats ? { given, path: realpathSync.native(given), isDirectory: stats.isDirectory() } : [];
    } catch {
      return [];
    }
  });
}

/** For a path: the length of the deepest of `places` that holds it, or 0. */
function depthIn(places: readonly Found[]): (path: string) => number {
  const paths = new Set(places.map(({ path }) => path));
  const depthOf = (path: string): number => (paths.has(path) ? path.length : path === "/" ? 0 : depthOf(dirname(path)));
  return depthOf;
}

/** Whether the way to it follows a link below a writable folder, which a command may have put there. */
function isPlanted({ given, path }: Found, writable: readonly Found[]): boolean {
  if (given === path) return false;
  return writable.some((root) =>
    [root.given, root.path].some(
      (start) => given !== start && isWithin(given, start) && path !== join(root.path, given.slice(start.length)),
    ),
  );
}

export async function layoutOf(
  policy: FilePolicy,
  protectedNames: readonly string[],
  { folder, temporary }: ScratchPaths,
  finder: PathFinder,
): Promise<Layout> {
  const pathsOf = (patterns: readonly PathPattern[]): Promise<string[]> =>
    finder.find(patterns, policy.workingDirectories);
  const ruled = ({ patterns, covers }: RuledPaths): Promise<string[]> =>
    finder.find(patterns, policy.workingDirectories, covers);
  const wanted = existing([...policy.workingDirectories, ...(await pathsOf(policy.allowWrite))]);
  const writable = wanted.filter((root) => !isPlanted(root, wanted));
  const home = existing([policy.home]).filter(({ path }) => depthIn(writable)(path) > 0);
  const protectedPaths = [...writable, ...home]
    .filter(({ isDirectory }) => isDirectory)
    .map(({ given, path }) => protectedIn(path, protectedNames, policy.workingDirectories.includes(given)));
  const worktrees = writable.flatMap(({ given, path }) =>
    policy.workingDirectories.includes(given) ? (linkedWorktreeAt(path) ?? []) : [],
  );
  // These can lie in the `.claude` and the `.git` of another checkout, and are writable all the same.
  const lifted = existing(
    worktrees.flatMap(({ writable }) => writable).filter((path) => !policy.unwritable.covers(path)),
  );
  const controls = worktrees.flatMap(({ controls }) => controls);
  const denied = await pathsOf(policy.denyWrite);
  const guarded = [
    ...denied,
    ...controls,
    ...(await Promise.all([ruled(policy.unwritable), ...protectedPaths])).flat(),
  ];
  const readOnly = existing(guarded);
  const hidden = existing(await pathsOf(policy.denyRead));
  const reopened = existing(await pathsOf(policy.allowRead));
  const secret = existing([...(await pathsOf(policy.credentials)), ...(await ruled(policy.unreadable))]);
  const readable = reopened.filter((place) => !isPlanted(place, wanted));

  const depth = {
    writable: depthIn([...writable, ...lifted]),
    lifted: depthIn(lifted),
    denied: depthIn(existing(denied)),
    readOnly: depthIn(readOnly),
    hidden: depthIn(hidden),
    readable: depthIn(readable),
    secret: depthIn(secret),
  };
  const accessTo = (path: string): Zone["access"] => {
    if (isWithin(path, folder)) return isWithin(path, temporary) ? "write" : "none";
    if (depth.secret(path) > 0 || depth.hidden(path) > depth.readable(path)) return "none";
    const isGuarded = depth.denied(path) > 0 || depth.readOnly(path) > depth.lifted(path);
    return depth.writable(path) > 0 && !isGuarded ? "write" : "read";
  };
  const own = [folder, temporary].map((path) => ({ path, isDirectory: true }));
  const zones = zonesOf([...writable, ...lifted, ...readOnly, ...hidden, ...readable, ...secret, ...own], accessTo);
  if (zones.length > MAX_ZONES) {
    throw new Error(
      `The rules cover ${zones.length} separate paths, and the sandbox holds ${MAX_ZONES}. Name their folders instead.`,
    );
  }

  const held = new Set(readOnly.filter(({ given, path }) => given === path).map(({ path }) => path));
  const hidingLinks = [...hidden, ...secret].filter(({ given, path }) => given !== path).map(({ given }) => given);
  const loose = [...new Set([...guarded, ...hidingLinks])].filter((path) => !held.has(path));
  const isReachable = (path: string): boolean => accessTo(dirname(path)) === "write" || isWithinGiven(path, writable);
  return { zones, unguarded: loose.filter(isReachable) };
}

function isWithinGiven(path: string, roots: readonly Found[]): boolean {
  return roots.some(({ given, path: real }) => given !== real && isWithin(path, given));
}

/** Hooks are loaded from `.claude` and `.git/hooks`, so those are made if need be, to be there to protect. */
async function protectedIn(root: string, names: readonly string[], isWorkingDirectory: boolean): Promise<string[]> {
  const git = join(root, ".git");
  const needed = isWorkingDirectory ? [join(root, ".claude"), join(git, "hooks")] : [];
  await Promise.allSettled(needed.flatMap((path) => (existsSync(path) ? [] : mkdir(path))));
  const inGit = await readdir(git).catch((error: NodeJS.ErrnoException) => error.code);
  const controls = Array.isArray(inGit)
    ? [...GIT_CONTROLS, ...inGit.filter((name) => OTHER_REPOSITORIES.includes(name))]
    : [];
  // As a file, it says where the repository is.
  const pointer = inGit === "ENOTDIR" ? [git] : [];
  const others = names.filter((name) => name !== ".git").map((name) => join(root, name));
  return [...controls.map((name) => join(git, name)), ...pointer, ...others];
}

/** One zone wherever access changes. */
function zonesOf(places: readonly Omit<Zone, "access">[], accessTo: (path: string) => Zone["access"]): Zone[] {
  const zones = new Map<string, Zone>();
  for (const { path, isDirectory } of places) {
    const access = accessTo(path);
    if (access === (path === "/" ? "read" : accessTo(dirname(path)))) continue;
    zones.set(path, { path, access, isDirectory });
    // A mount point cannot be renamed, so this keeps a command from carrying the path off with its parent.
    for (let parent = dirname(path); parent !== "/" && accessTo(parent) === "write"; parent = dirname(parent)) {
      zones.set(parent, { path: parent, access: "write", isDirectory: true });
    }
  }
  return [...zones.values()].sort((a, b) => a.path.length - b.path.length);
}
