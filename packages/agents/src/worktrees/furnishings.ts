import { existsSync } from "node:fs";
import { appendFile, cp, lstat, mkdir, readFile, readlink, symlink, unlink } from "node:fs/promises";
import { dirname, join } from "node:path";
import { requireNoLink } from "../links.js";

/** What a new worktree gets beside the files of its commit. Paths start at the top of the repository. */
export interface WorktreeSettings {
  /** Large folders to share through a link, such as "node_modules". */
  readonly link?: readonly string[] | undefined;
  /** Files or folders to copy, such as ".env". */
  readonly copy?: readonly string[] | undefined;
}

const LOCAL_FILES = ["CLAUDE.local.md", ".claude/settings.local.json"];

/** What git does not carry from one checkout to another. */
export class Furnishings {
  readonly #source: string;
  readonly #worktree: string;
  readonly #links: readonly string[];
  readonly #copies: readonly string[];

  constructor(source: string, worktree: string, prefix: string, { link = [], copy = [] }: WorktreeSettings) {
    const plain = (route: string): string => route.replace(/^\.\/|\/+$/g, "");
    this.#source = source;
    this.#worktree = worktree;
    this.#links = link.map(plain);
    this.#copies = [...new Set([...LOCAL_FILES, ...LOCAL_FILES.map((file) => prefix + file), ...copy.map(plain)])];
  }

  async place(excludeFile: string): Promise<void> {
    for (const route of [...this.#links, ...this.#copies]) {
      const [from, to] = [join(this.#source, route), join(this.#worktree, route)];
      if (!existsSync(from) || (await lstat(to).catch(() => undefined))) continue;
      await requireNoLink(this.#worktree, dirname(route));
      await mkdir(dirname(to), { recursive: true });
      if (!this.#links.includes(route)) {
        await cp(from, to, { recursive: true });
        continue;
      }
      await symlink(from, to, "junction");
      // To git a link is a file, so `node_modules/` does not ignore it, and `git add -A` would commit it.
      await exclude(excludeFile, `/${route}`);
    }
  }

  /** Whether this file is one that was placed here, and is as it was. */
  async isUntouched(route: string): Promise<boolean> {
    const [from, to] = [join(this.#source, route), join(this.#worktree, route)];
    if (this.#links.includes(route)) return (await readlink(to).catch(() => undefined)) === from;
    if (!this.#copies.some((copy) => route === copy || route.startsWith(`${copy}/`))) return false;
    return Promise.all([readFile(from), readFile(to)]).then(
      ([original, copy]) => original.equals(copy),
      () => false,
    );
  }

  /** Before a removal, so that nothing can be deleted through them. */
  async unlink(): Promise<void> {
    for (const route of this.#links) if (await this.isUntouched(route)) await unlink(join(this.#worktree, route));
  }
}

async function exclude(file: string, pattern: string): Promise<void> {
  const lines = (await readFile(file, "utf8").catch(() => "")).split(/\r?\n/);
  if (lines.includes(pattern)) return;
  await mkdir(dirname(file), { recursive: true });
  await appendFile(file, `\n${pattern}\n`);
}
