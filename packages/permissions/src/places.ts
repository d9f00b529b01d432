import { homedir } from "node:os";
import { join, resolve, sep } from "node:path";
import type { ConfigLayer, RunScope } from "@halyard/core";
import { realPath } from "./disk.js";
import type { Anchors } from "./path-rules.js";
import type { Rule } from "./rule.js";
import { firstMatch, type Match, type Rules, type Source } from "./rule-book.js";

/** The path from `folder` down to `path`, or `undefined` if it is not there. Both are absolute and normal. */
export function routeTo(path: string, folder: string): string | undefined {
  const prefix = folder.endsWith(sep) ? folder : folder + sep;
  if (path === folder) return "";
  return path.startsWith(prefix) ? path.slice(prefix.length).replaceAll(sep, "/") : undefined;
}

export function isInside(path: string, folders: readonly string[]): boolean {
  return folders.some((folder) => routeTo(path, folder) !== undefined);
}

/** The folders that a run's rules refer to. Their links are resolved once per run. */
export class Places {
  readonly home: string;
  readonly #forms = new Map<string, readonly string[]>();

  static of(run: RunScope): Places {
    return run.local(Places, () => new Places(run.env.HOME ?? homedir()));
  }

  private constructor(home: string) {
    this.home = home;
  }

  /** A folder as given and, if that differs, with its links resolved. */
  formsOf(folder: string): readonly string[] {
    const forms = this.#forms.get(folder) ?? [...new Set([resolve(folder), realPath(resolve(folder))])];
    this.#forms.set(folder, forms);
    return forms;
  }

  absolute(path: string, directory: string): string {
    return /^~(\/|$)/.test(path) ? join(this.home, path.slice(1)) : resolve(directory, path);
  }

  additionalDirectories(layers: readonly ConfigLayer[], cwd: string): string[] {
    return layers
      .flatMap(({ permissions }) => permissions?.additionalDirectories ?? [])
      .flatMap((folder) => this.formsOf(this.absolute(folder, cwd)));
  }

  /** The first `Read(…)` or `Edit(…)` rule that matches the path. */
  match(sources: readonly Source[], kind: "read" | "write", path: string): Match | undefined {
    return firstMatch(sources, ({ paths, pathRules }, source): Rule | undefined => {
      if (source.movedTo && isInside(path, this.formsOf(source.movedTo))) return undefined;
      const [first] = pathRules[kind];
      // Only a deny that arrived after the run began can be uncompiled here, and it then hides every path.
      return first && paths ? paths[kind].find(path, this.#anchorsOf(source)) : first;
    });
  }

  #anchorsOf({ cwd, root }: Source): Anchors {
    return { cwd: this.formsOf(cwd), root: this.formsOf(root), home: this.formsOf(this.home) };
  }
}

/** Whether a deny keeps this file from being shown, as given or where its links lead. */
export function isHidden(path: string, { deny }: Rules, run: RunScope): boolean {
  if (!deny.some(({ list }) => list.pathRules.read.length > 0)) return false;
  const places = Places.of(run);
  const normal = resolve(path);
  if (places.match(deny, "read", normal)) return true;
  const real = realPath(path);
  return real !== normal && places.match(deny, "read", real) !== undefined;
}
