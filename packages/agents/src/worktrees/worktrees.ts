import { existsSync } from "node:fs";
import { mkdir } from "node:fs/promises";
import { isAbsolute, join, relative, resolve } from "node:path";
import { type ConfigLayer, configOf, messageOf, type RunScope, reachMilestone } from "@halyard/core";
import type { Worktree } from "../backend.js";
import type { SubagentHost } from "../host.js";
import { Checkout } from "./checkout.js";
import { gitWith, requireNoOwnFilter } from "./git.js";

/** Holds the path of a child's worktree until the parent's model has been told what became of it. */
export const WORKTREE_KEY_PREFIX = "agentWorktree:";

type WorktreeHost = Pick<SubagentHost, "spawn" | "worktrees" | "isTrusted">;

export interface KeptWorktree extends Worktree {
  /** Completes "because". */
  readonly why: string;
}

export function slugProblem(slug: string): string | undefined {
  const isValid = /^\w[\w.-]{0,63}$/.test(slug) && !/\.\.|\.$|\.lock$/.test(slug);
  return isValid
    ? undefined
    : 'A worktree\'s name is 1 to 64 letters, digits, "_", "-" or single dots. It starts with a letter or a digit, ' +
        'and does not end in "." or ".lock".';
}

export function worktreeNotice({ path, branch, origin, cwd }: Worktree): string {
  return (
    `You are working in ${cwd}, in a worktree of its own${cwd === path ? "" : ` (${path})`}` +
    `${branch ? ` on the branch ${branch}` : ""}. It is a separate copy of ${origin}, without the changes that are ` +
    "not committed there. Where you are given a path in the original, use the same path here, and leave the original " +
    "alone. Read each file again before you rely on it or change it."
  );
}

export function keptNotice({ path, branch, why }: KeptWorktree): string {
  return `The worktree at ${path}${branch ? `, on the branch ${branch},` : ""} is kept, because ${why}.`;
}

/** Makes and removes the worktrees of one agent. */
export class Worktrees {
  readonly #host: WorktreeHost;
  /** By repository. Git fails on a worktree that another git has half made. */
  readonly #changes = new Map<string, Promise<unknown>>();

  constructor(host: WorktreeHost) {
    this.#host = host;
  }

  /** The worktree of this name, made from the run's commit unless it exists. */
  async open(slug: string, run: RunScope): Promise<Worktree> {
    const problem = slugProblem(slug);
    if (problem) throw new Error(problem);
    const origin = run.view.cwd;
    const { block, context, output } = await reachMilestone(run, "WorktreeCreate", { name: slug });
    if (block !== undefined) throw new Error(`A WorktreeCreate hook refused: ${block}`);
    const made = typeof output?.worktreePath === "string" ? output.worktreePath : context[0]?.split("\n").at(-1);
    if (made !== undefined) {
      if (isAbsolute(made) && existsSync(made)) return entered({ path: made, cwd: made }, run);
      throw new Error(`A WorktreeCreate hook must give the absolute path of a folder, not ${JSON.stringify(made)}.`);
    }
    const checkout = await this.#checkout(origin, run);
    const branch = `worktree-${slug}`;
    const path = await this.#inTurn(checkout, () => checkout.add(slug, branch));
    const cwd = resolve(path, checkout.prefix);
    await mkdir(cwd, { recursive: true });
    return entered({ path, branch, cwd }, run);
  }

  /** One that somebody else has made. */
  async existing(path: string, run: RunScope): Promise<Worktree> {
    const checkout = await this.#checkout(run.view.cwd, run);
    const found = await checkout.find(resolve(run.view.cwd, path));
    const same = resolve(found.path, checkout.prefix);
    return entered({ ...found, cwd: existsSync(same) ? same : found.path }, run);
  }

  /** Removes a worktree, unless it holds work or that cannot be told. It never rejects. */
  async leave(worktree: Worktree, run: RunScope, { discardsWork = false } = {}): Promise<KeptWorktree | undefined> {
    const { path, branch, origin } = worktree;
    const kept = (why: string): KeptWorktree => ({ ...worktree, why });
    try {
      if (branch === undefined && !discardsWork) return kept("a hook made it, so what it holds cannot be checked");
      const checkout = branch === undefined ? undefined : await this.#checkout(origin, run);
      const work = discardsWork || branch === undefined ? undefined : await checkout?.workIn(path, branch);
      if (work) return kept(`it holds ${work}`);
      const { block } = await reachMilestone(run, "WorktreeRemove", { worktree_path: path });
      if (block !== undefined) return kept(`a WorktreeRemove hook refused: ${block}`);
      if (!existsSync(path)) return undefined;
      if (!checkout || branch === undefined) return kept("a hook made it, and no WorktreeRemove hook removed it");
      await this.#inTurn(checkout, () => checkout.remove(path, branch));
      return undefined;
    } catch (error) {
      return kept(`it could not be checked or removed: ${messageOf(error)}`);
    }
  }

  async #checkout(directory: string, run: RunScope): Promise<Checkout> {
    const { spawn, worktrees: settings = {} } = this.#host;
    const git = gitWith(spawn, run.env);
    const checkout = await Checkout.at(directory, git, settings);
    if (!this.#host.isTrusted(run)) await requireNoOwnFilter(git, directory);
    return checkout;
  }

  async #inTurn<Result>({ commonDir }: Checkout, change: () => Promise<Result>): Promise<Result> {
    const changing = (this.#changes.get(commonDir) ?? Promise.resolve()).then(change, change);
    this.#changes.set(commonDir, changing);
    try {
      return await changing;
    } finally {
      if (this.#changes.get(commonDir) === changing) this.#changes.delete(commonDir);
    }
  }
}

function entered(place: Pick<Worktree, "path" | "branch" | "cwd">, run: RunScope): Worktree {
  const origin = run.view.cwd;
  const layers = configOf(run).flatMap(({ source, file, root, permissions }): ConfigLayer[] => {
    const { deny, ask } = permissions ?? {};
    if (root === undefined || !(deny || ask) || (source !== "project" && source !== "local")) return [];
    return [{ source, file, root: join(place.cwd, relative(origin, root)), permissions: { deny, ask } }];
  });
  return { ...place, origin, layers };
}
