import { resolve } from "node:path";
import type { PrintedQuery } from "@halyard/tools";
import { GitQuery } from "./git-query.js";
import { spawnLocal } from "./local-process.js";

/** The files whose content a git command prints, or more than those. */
export type Selection =
  /** Those that differ in this `diff` or `log`, or that `ls-files` lists. */
  | {
      readonly kind: "diff" | "log" | "ls-files";
      readonly options: readonly string[];
      /** Revisions, and paths that come before any `--`. */
      readonly operands: readonly string[];
      readonly paths: readonly string[];
    }
  /** Named as `revision:path`. */
  | { readonly kind: "named"; readonly files: readonly { readonly revision: string; readonly path: string }[] }
  /** Any that the repository holds or has held. */
  | { readonly kind: "all" };

const NAMES = ["--name-only", "-z", "--no-renames", "--no-relative", "--no-ext-diff", "--ignore-submodules=all"];
const LOG = ["log", ...NAMES, "--format=", "--no-show-signature", "--no-notes", "--diff-merges=separate", "--root"];
const LS_FILES = ["ls-files", "-z", "--full-name"];

/** The absolute paths of a selection. `undefined` if git cannot tell in time. */
export async function selectedFiles(selection: Selection, query: PrintedQuery): Promise<string[] | undefined> {
  const git = new GitQuery(spawnLocal, query);
  try {
    const root = (await git.output(["rev-parse", "--show-toplevel"]))?.replace(/\n$/, "");
    // Outside a repository, `git diff` compares any two folders.
    if (root === undefined)
      return selection.kind === "diff" && selection.operands.length + selection.paths.length > 1 ? undefined : [];
    const names = (query.mayChange ? undefined : await namesOf(selection, git)) ?? (await allNames(git, query));
    return names && [...new Set(names)].map((name) => resolve(/^\.\.?\//.test(name) ? query.directory : root, name));
  } catch {
    return undefined;
  }
}

/** `undefined` unless the revisions are commits: the paths in any other object do not start at the root. */
async function namesOf(selection: Selection, git: GitQuery): Promise<string[] | undefined> {
  if (selection.kind === "all") return undefined;
  if (selection.kind === "named") {
    const { files } = selection;
    return (await areCommits(
      files.map(({ revision }) => revision),
      git,
    ))
      ? files.map(({ path }) => path)
      : undefined;
  }
  const { kind, options, operands, paths } = selection;
  const listed = operands.length > 0 ? await git.output(["rev-parse", "--revs-only", ...operands]) : "";
  const revisions = listed?.match(/\w+/g) ?? [];
  if (listed === undefined || !(await areCommits(revisions, git))) return undefined;
  const rest = [...options, ...operands, ...(paths.length > 0 ? ["--", ...paths] : [])];
  if (kind === "log") return split(await git.output([...LOG, ...rest]));
  if (kind === "diff") return split(await git.unfilteredOutput(["diff", ...NAMES, ...rest]));
  return revisions.length > 0 ? undefined : split(await git.output([...LS_FILES, ...rest]));
}

async function allNames(git: GitQuery, { mayChange }: PrintedQuery): Promise<string[] | undefined> {
  const untracked = mayChange ? ["--others", "--exclude-standard"] : [];
  const [present, past] = await Promise.all([
    git.output([...LS_FILES, "--cached", ...untracked, "--", ":/"]),
    git.output([...LOG, "--all", "--reflog"]),
  ]);
  return present === undefined || past === undefined ? undefined : split(present + past);
}

async function areCommits(revisions: readonly string[], git: GitQuery): Promise<boolean> {
  const commits = revisions.map((revision) => `${revision}^{commit}`);
  return commits.length === 0 || (await git.output(["rev-parse", ...commits, "--"])) !== undefined;
}

function split(names: string | undefined): string[] | undefined {
  return names?.split("\0").filter(Boolean);
}
