import { resolve, sep } from "node:path";
import ignore, { type Ignore } from "ignore";
import { patternsOf } from "./path-pattern.js";
import { routeTo } from "./places.js";
import type { Rule } from "./rule.js";

/** Each folder that a pattern can start from, as given and with its links resolved. */
export type Anchors = Readonly<Record<"cwd" | "root" | "home", readonly string[]>>;

interface Group {
  /** `elsewhere` holds the denies that name no folder, for paths outside the working directory. */
  readonly anchor: keyof Anchors | "system" | "elsewhere";
  /** The `../` steps that its patterns start with. */
  readonly steps: string;
  matcher: Ignore;
}

/** `ignore` remembers every path that it is asked about, so it is renewed after this many. */
const MAX_REMEMBERED = 20_000;

/** Rules over paths, in the pattern language of .gitignore. */
export class PathRules {
  readonly #rules: readonly Rule[];
  readonly #isStrict: boolean;
  readonly #groups = new Map<string, Group>();
  #lookups = 0;

  /** Deny and ask rules are `isStrict`: they ignore case, and reach further. */
  constructor(rules: readonly Rule[], isStrict: boolean) {
    this.#rules = rules;
    this.#isStrict = isStrict;
    for (const [index, { specifier = "" }] of rules.entries()) this.#compile(specifier, String(index));
  }

  find(path: string, anchors: Anchors): Rule | undefined {
    if (++this.#lookups % MAX_REMEMBERED === 0) {
      for (const group of this.#groups.values()) group.matcher = this.#newMatcher().add(group.matcher);
    }
    for (const group of this.#groups.values()) {
      for (const route of routesTo(path, group, anchors)) {
        // `ignore` refuses a path that starts with nothing but dots.
        const result = route ? group.matcher.test(route.replace(/^\.+(?=\/|$)/, "_")) : undefined;
        if (result?.ignored) return this.#rules[Number(result.rule?.mark)] ?? this.#rules[0];
      }
    }
    return undefined;
  }

  #compile(specifier: string, mark: string): void {
    for (const { anchor, steps, glob, isExemption, isPortable } of patternsOf(specifier, this.#isStrict)) {
      const pattern = isExemption ? `!${glob}` : glob;
      this.#group(anchor, steps).matcher.add({ pattern, mark });
      if (isPortable) this.#group("elsewhere", "").matcher.add({ pattern, mark });
    }
  }

  #group(anchor: Group["anchor"], steps: string): Group {
    const group = this.#groups.get(anchor + steps) ?? { anchor, steps, matcher: this.#newMatcher() };
    this.#groups.set(anchor + steps, group);
    return group;
  }

  #newMatcher(): Ignore {
    return ignore({ ignorecase: this.#isStrict });
  }
}

function routesTo(path: string, { anchor, steps }: Group, anchors: Anchors): (string | undefined)[] {
  if (anchor === "system")
    return [
      path
        .replace(/^(\w):/, "$1")
        .replaceAll(sep, "/")
        .replace(/^\//, ""),
    ];
  if (anchor !== "elsewhere")
    return anchors[anchor].map((folder) => routeTo(path, steps ? resolve(folder, steps) : folder));
  if (anchors.cwd.some((folder) => routeTo(path, folder) !== undefined)) return [];
  // The folders that it shares with the working directory say nothing about it.
  const shared = anchors.cwd.at(-1)?.split(sep) ?? [];
  const names = path.split(sep);
  const parting = names.findIndex((name, index) => name !== shared[index]);
  return parting < 0 ? [] : [names.slice(parting).join("/")];
}
