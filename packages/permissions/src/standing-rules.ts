import { resolve } from "node:path";
import { AgentError, configOf, type RunScope } from "@halyard/core";
import type { PathPattern, RuledPaths, StandingFileRules, StandingRules } from "@halyard/tools";
import { patternsOf, type RulePattern } from "./path-pattern.js";
import { Places } from "./places.js";
import { RuleBook, type Rules, type Source } from "./rule-book.js";

/** The rules of a run as a sandbox needs them: before it is known what a command will touch. */
export function standingRules(): StandingRules {
  const book = new RuleBook();
  return {
    hosts(run) {
      const { allow, deny } = book.rulesOf(run);
      const hostsIn = ({ list }: Source): string[] => list.hosts.map(({ pattern }) => pattern);
      return {
        allowed: allow.filter(({ kind }) => kind !== "approval").flatMap(hostsIn),
        denied: deny.flatMap(hostsIn),
      };
    },
    async files(run) {
      await book.loadPathMatcher();
      return fileRules(book.rulesOf(run), run);
    },
  };
}

function fileRules({ allow, ask, deny }: Rules, run: RunScope): StandingFileRules {
  const closing = [...deny, ...ask];
  requireWellFormed(closing);
  const places = Places.of(run);
  const { cwd } = run.view;
  const additional = configOf(run)
    .flatMap(({ permissions }) => permissions?.additionalDirectories ?? [])
    .map((folder) => places.absolute(folder, cwd));

  const located = ({ anchor, steps, glob }: RulePattern, { cwd, root }: Source): PathPattern => ({
    base: resolve({ cwd, root, home: places.home, system: "/" }[anchor], steps),
    glob: glob.replace(/^\//, ""),
  });
  const patternsIn = ({ list }: Source, kind: "read" | "write", isStrict: boolean): RulePattern[] =>
    list.pathRules[kind].flatMap(({ specifier = "" }) => patternsOf(specifier, isStrict));

  function closed(kind: "read" | "write"): RuledPaths {
    const isAllDenied = deny.some(({ list }) => list.bare(kind === "read" ? "Read" : "Edit"));
    const whole = isAllDenied ? [cwd, ...additional] : [];
    const patterns = closing.flatMap((source) =>
      patternsIn(source, kind, true).flatMap((pattern) => {
        // Taking `/lib/**` for the system's would stop every command.
        if (pattern.isExemption || (pattern.isGuess && !/^(\/[^/*?]+){2}/.test(pattern.glob))) return [];
        const here = located(pattern, source);
        return [here, ...(pattern.isPortable ? additional.map((base) => ({ ...here, base })) : [])];
      }),
    );
    return {
      patterns: [...whole.map((base) => ({ base, glob: "" })), ...patterns],
      covers: (path) => isAllDenied || [path, `${path}/_`].some((one) => places.match(closing, kind, one)),
    };
  }

  // What a skill, an agent file or one approval may edit is no licence for every command.
  const lasting = allow.filter(({ kind }) => kind !== "skill" && kind !== "agent" && kind !== "approval");
  return {
    workingDirectories: [cwd, ...additional],
    writable: lasting.flatMap((source) => patternsIn(source, "write", false).map((one) => located(one, source))),
    unwritable: closed("write"),
    unreadable: closed("read"),
  };
}

function requireWellFormed(sources: readonly Source[]): void {
  for (const { list, origin } of sources) {
    const rule = list.malformed.find(({ scope }) => scope === "read" || scope === "write" || scope === "host");
    if (!rule) continue;
    const problem = `The sandbox cannot enforce the rule ${rule.text} from ${origin}: it ${rule.problem}.`;
    throw new AgentError("invalid_config", problem);
  }
}
