import { existsSync } from "node:fs";
import { mkdir, realpath, writeFile } from "node:fs/promises";
import { basename, dirname, join } from "node:path";
import { messageOf } from "@halyard/core";
import { requireNoLink } from "../links.js";
import { Furnishings, type WorktreeSettings } from "./furnishings.js";
import type { Git } from "./git.js";

const FOLDER = join(".claude", "worktrees");
const MAX_NAMED_FILES = 5;

/** The git checkout that a directory is in, and the worktrees that are made from it. */
export class Checkout {
  readonly commonDir: string;
  /** The way from the top down to the directory. */
  readonly prefix: string;
  readonly #top: string;
  /** All worktrees lie side by side under the main checkout, so that removing one cannot take another along. */
  readonly #home: string;
  readonly #git: Git;
  readonly #settings: WorktreeSettings;

  static async at(directory: string, git: Git, settings: WorktreeSettings): Promise<Checkout> {
    const asked = ["--path-format=absolute", "--show-toplevel", "--git-common-dir", "--show-prefix"];
    const printed = await git(directory, "rev-parse", ...asked).catch((error: unknown) => {
      throw new Error(`A worktree needs a git repository at ${directory}. ${messageOf(error)}`);
    });
    return new Checkout(printed.split("\n"), git, settings);
  }

  private constructor([top = "", commonDir = "", prefix = ""]: string[], git: Git, settings: WorktreeSettings) {
    this.#top = top;
    this.commonDir = commonDir;
    this.prefix = prefix;
    this.#home = basename(commonDir) === ".git" ? dirname(commonDir) : top;
    this.#git = git;
    this.#settings = settings;
  }

  /** Makes the worktree, or takes it up again with its branch as it was left. */
  async add(slug: string, branch: string): Promise<string> {
    const path = join(this.#home, FOLDER, slug);
    await requireNoLink(this.#home, join(FOLDER, slug));
    if (existsSync(join(path, ".git"))) return path;
    await this.#git(this.#top, "rev-parse", "--verify", "HEAD").catch(() => {
      throw new Error("A worktree starts from a commit, and this repository has none yet.");
    });
    await mkdir(dirname(path), { recursive: true });
    await writeFile(join(dirname(path), ".gitignore"), "*\n", { flag: "wx" }).catch(() => {});
    const hasBranch = await this.#has(branch);
    // Git still lists a worktree whose folder was deleted by hand, and would refuse its branch.
    if (hasBranch && !existsSync(path)) await this.#git(this.#top, "worktree", "remove", path).catch(() => {});
    await this.#git(
      this.#top,
      "worktree",
      "add",
      "--quiet",
      ...(hasBranch ? [path, branch] : ["-b", branch, path, "HEAD"]),
    );
    await this.#furnishings(path).place(join(this.commonDir, "info", "exclude"));
    return path;
  }

  /** The real path of one of the repository's worktrees, and its branch. */
  async find(given: string): Promise<{ path: string; branch: string | undefined }> {
    const path = await realpath(given).catch(() => given);
    const records = (await this.#git(this.#top, "worktree", "list", "--porcelain")).split("\n\n");
    const record = records.slice(1).find((lines) => lines.startsWith(`worktree ${path}\n`));
    if (!record) throw new Error(`${given} is not a worktree of this repository. See \`git worktree list\`.`);
    return { path, branch: /^branch refs\/heads\/(.*)$/m.exec(record)?.[1] };
  }

  /** What removing the worktree would lose, in words. Throws if git cannot tell. */
  async workIn(path: string, branch: string): Promise<string | undefined> {
    // Without its link to the repository, git would answer for the checkout around it.
    if (!existsSync(join(path, ".git"))) throw new Error("its .git file is missing");
    const everything = ["--untracked-files=all", "--ignored", "--ignore-submodules=none", "--no-renames"];
    const [status, base] = await Promise.all([
      this.#git(path, "status", "--porcelain", "-z", ...everything),
      this.#git(this.#top, "rev-parse", "HEAD"),
    ]);
    const commits = Number(
      await this.#git(path, "rev-list", "--count", "HEAD", `refs/heads/${branch}`, `^${base}`, "--"),
    );
    const furnishings = this.#furnishings(path);
    const changed: string[] = [];
    for (const line of status.split("\0").filter(Boolean)) {
      if (!(/^[?!]/.test(line) && (await furnishings.isUntouched(line.slice(3))))) changed.push(line.slice(3));
    }
    const more = changed.length > MAX_NAMED_FILES ? ` and ${changed.length - MAX_NAMED_FILES} more` : "";
    const work = [
      commits > 0 && `${commits} unmerged commit${commits === 1 ? "" : "s"}`,
      changed.length > 0 && `uncommitted files (${changed.slice(0, MAX_NAMED_FILES).join(", ")}${more})`,
    ];
    return work.filter(Boolean).join(" and ") || undefined;
  }

  async remove(path: string, branch: string): Promise<void> {
    await this.#furnishings(path).unlink();
    await this.#git(this.#top, "worktree", "remove", "--force", path);
    if (await this.#has(branch)) await this.#git(this.#top, "branch", "--delete", "--force", branch);
  }

  async #has(branch: string): Promise<boolean> {
    return (await this.#git(this.#top, "for-each-ref", `refs/heads/${branch}`)) !== "";
  }

  #furnishings(path: string): Furnishings {
    return new Furnishings(this.#top, path, this.prefix, this.#settings);
  }
}
