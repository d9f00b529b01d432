import { lstatSync, readFileSync, realpathSync } from "node:fs";
import { basename, dirname, join, resolve } from "node:path";

/** What a commit adds to in the main repository. */
const SHARED = ["objects", "refs", "logs", "reftable", "lfs"];
/** In the worktree's own part of the repository: what makes git run a program, or look elsewhere. */
const CONTROLS = ["config.worktree", "commondir", "gitdir", "modules"];
const MAX_POINTER_BYTES = 8192;

export interface LinkedWorktree {
  /** The worktree and the parts of its repository that a commit changes. They hold no link. */
  readonly writable: readonly string[];
  readonly controls: readonly string[];
}

/**
 * `undefined` unless `root`, a real path, is a linked git worktree. Anyone can write a `.git` file, so it
 * counts only if the repository that it names points back.
 */
export function linkedWorktreeAt(root: string): LinkedWorktree | undefined {
  const pointer = join(root, ".git");
  const own = targetOf(pointer, "gitdir: ");
  if (own === undefined || own.startsWith(`${root}/`) || basename(dirname(own)) !== "worktrees") return undefined;
  const common = dirname(dirname(own));
  if (targetOf(join(own, "gitdir")) !== pointer || targetOf(join(own, "commondir")) !== common) return undefined;
  const shared = SHARED.map((name) => join(common, name));
  return {
    writable: [root, own, ...shared.filter((path) => lstatSync(path, { throwIfNoEntry: false })?.isDirectory())],
    controls: CONTROLS.map((name) => join(own, name)),
  };
}

/** The real path that one of git's one-line files names. */
function targetOf(file: string, prefix = ""): string | undefined {
  try {
    const stats = lstatSync(file, { throwIfNoEntry: false });
    if (!stats?.isFile() || stats.size > MAX_POINTER_BYTES) return undefined;
    const line = readFileSync(file, "utf8").replace(/\r?\n$/, "");
    return line.startsWith(prefix) ? realpathSync.native(resolve(dirname(file), line.slice(prefix.length))) : undefined;
  } catch {
    return undefined;
  }
}
