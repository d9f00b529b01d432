import { type ConfigLayer, type ConfigSource, configOf, type PermissionRules, type RunScope } from "@halyard/core";
import { history } from "./history.js";
import type { PathRules } from "./path-rules.js";
import type { Behavior, Rule } from "./rule.js";
import { RuleList } from "./rule-list.js";

/** One list of rules, and where it holds. */
export interface Source {
  readonly list: RuleList;
  readonly kind: ConfigSource | "approval";
  /** For messages. */
  readonly origin: string;
  readonly cwd: string;
  /** Where `/path` patterns start. */
  readonly root: string;
  /** The worktree that the session has moved to from `cwd`. Paths in it are another source's. */
  readonly movedTo?: string;
}

export type Rules = Readonly<Record<Behavior, readonly Source[]>>;

export interface Match {
  readonly rule: Rule;
  readonly source: Source;
}

const BEHAVIORS = ["deny", "ask", "allow"] as const;
const NO_RULES: Rules = { allow: [], ask: [], deny: [] };

/** Finds the rules in force for a run. Each list is compiled once. */
export class RuleBook {
  readonly #compiled: Record<Behavior, WeakMap<object, RuleList>> = {
    allow: new WeakMap(),
    ask: new WeakMap(),
    deny: new WeakMap(),
  };

  #pathMatcher: typeof PathRules | undefined;

  /** From now on, `rulesOf` gives lists whose path rules can be matched. */
  async loadPathMatcher(): Promise<void> {
    this.#pathMatcher ??= (await import("./path-rules.js")).PathRules;
  }

  rulesOf(run: RunScope, layers: readonly ConfigLayer[] = configOf(run)): Rules {
    if (!hasRules(run, layers)) return NO_RULES;
    const rules: Record<Behavior, Source[]> = { allow: [], ask: [], deny: [] };
    const isLocked = layers.some(
      ({ source, settings }) => source === "managed" && settings?.allowManagedPermissionRulesOnly,
    );
    for (let scope: RunScope | undefined = run; scope; scope = scope.parent) {
      const { view } = scope;
      const { cwd } = view;
      const start = view.setup?.cwd ?? cwd;
      const add = (
        given: PermissionRules | undefined,
        from: Pick<Source, "kind" | "origin">,
        mayAllow: boolean,
        root?: string,
      ): void => {
        for (const behavior of given ? BEHAVIORS : []) {
          const texts = behavior === "allow" && !mayAllow ? undefined : given?.[behavior];
          if (!texts) continue;
          const list = this.#listOf(texts, behavior);
          rules[behavior].push({ list, ...from, cwd, root: root ?? cwd });
          // A move into a worktree must not lift a restriction from the original files.
          if (start === cwd || behavior === "allow") continue;
          rules[behavior].push({ list, ...from, cwd: start, root: root ?? start, movedTo: cwd });
        }
      };
      for (const { permissions, source, file, root } of scope === run ? layers : configOf(scope)) {
        const mayAllow = scope === run && (!isLocked || source === "managed");
        const origin = file ?? (source === "option" ? "the options" : `the ${source} settings`);
        add(permissions, { kind: source, origin }, mayAllow, root);
      }
      add(view.setup?.permissions, { kind: "session", origin: "the session" }, !isLocked);
      add(view.state(history).saved, { kind: "approval", origin: "an earlier approval" }, !isLocked);
    }
    return rules;
  }

  /** For questions that come by the hundred, about each tool or file. The rules are gathered once per log entry. */
  latestRulesOf(run: RunScope): Rules {
    const latest = run.local(this, (): { seq?: number; rules?: Rules } => ({}));
    if (latest.rules && latest.seq === run.view.seq) return latest.rules;
    latest.seq = run.view.seq;
    latest.rules = this.rulesOf(run);
    return latest.rules;
  }

  #listOf(texts: readonly string[], behavior: Behavior): RuleList {
    const list = this.#compiled[behavior].get(texts) ?? new RuleList(texts.map(String), behavior);
    this.#compiled[behavior].set(texts, list);
    if (this.#pathMatcher && list.needsPaths) list.compilePaths(this.#pathMatcher);
    return list;
  }
}

function hasRules({ view, parent }: RunScope, layers: readonly ConfigLayer[]): boolean {
  if (view.state(history).saved || listsRules(view.setup) || layers.some(listsRules)) return true;
  return parent !== undefined && hasRules(parent, configOf(parent));
}

function listsRules(holder: { readonly permissions?: PermissionRules | undefined } | undefined): boolean {
  const rules = holder?.permissions;
  return Boolean(rules?.allow || rules?.ask || rules?.deny);
}

export function lacksPathMatcher(rules: Rules): boolean {
  return rules !== NO_RULES && BEHAVIORS.some((behavior) => rules[behavior].some(({ list }) => list.needsPaths));
}

export function restrictsReads(sources: readonly Source[]): boolean {
  return sources.some(({ list }) => list.pathRules.read.length > 0);
}

export function firstMatch(
  sources: readonly Source[],
  find: (list: RuleList, source: Source) => Rule | undefined,
): Match | undefined {
  for (const source of sources) {
    const rule = find(source.list, source);
    if (rule) return { rule, source };
  }
  return undefined;
}

/** Such as `the rule Read(.env) from the options`. */
export function describe({ rule, source }: Match): string {
  const flaw = rule.problem ? `, which covers every call until it is mended: it ${rule.problem}` : "";
  return `the rule ${rule.text} from ${source.origin}${flaw}`;
}
