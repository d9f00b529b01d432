import { posix } from "node:path";

/** The specifier of a `Read` or `Edit` rule, taken apart. */
export interface RulePattern {
  readonly anchor: "cwd" | "root" | "home" | "system";
  /** The `../` steps from the anchor. */
  readonly steps: string;
  /** As in .gitignore. It starts with `**` and a slash if it holds at any depth, and else with a slash. */
  readonly glob: string;
  /** It takes paths out of the rules before it. */
  readonly isExemption: boolean;
  /** It names no folder, and so holds outside the working directory too. */
  readonly isPortable: boolean;
  /** It is what the rule may have been meant to say. */
  readonly isGuess: boolean;
}

/** Deny and ask rules are `isStrict`, and reach further. */
export function patternsOf(specifier: string, isStrict: boolean): RulePattern[] {
  const isExemption = isStrict && specifier.startsWith("!");
  const written = specifier.slice(isExemption ? 1 : 0);
  const prefix = /^(\/\/|~\/|~$|\/|\.\/)?/.exec(written)?.[0] ?? "";
  const anchor = prefix === "//" ? "system" : prefix === "/" ? "root" : prefix.startsWith("~") ? "home" : "cwd";
  const [, steps = "", rest = ""] =
    /^((?:\.\.(?:\/|$))*)(.*)$/s.exec(posix.normalize(`./${written.slice(prefix.length)}`)) ?? [];
  const body = /^(\.\/?)?$/.test(rest) ? "**" : rest;
  const isName = /^[^/]+\/?$|^\*\*\//.test(body);
  const floats =
    anchor === "cwd" && steps === "" && (isStrict ? isName || /^[^/]+\/\*\*$/.test(body) : isName && prefix === "");
  const isPortable = isStrict && (isExemption || (floats && /[^*/]/.test(body)));
  // A strict pattern also guards the path that it spells, as with `app/[id]/page.tsx` or a bracket left open.
  const bodies = isStrict && /[[\\]/.test(body) ? [body, body.replace(/[[\]\\]/g, "\\$&")] : [body];
  const patterns = bodies.map((text): RulePattern => {
    const glob = floats ? (text.startsWith("**/") ? text : `**/${text}`) : `/${text}`;
    return { anchor, steps, glob, isExemption, isPortable, isGuess: false };
  });
  // In a settings file `/etc/x` starts at the project, but whoever denies it may well mean the other.
  const mayMeanSystem = isStrict && anchor === "root" && !isExemption && /^[^*]/.test(body) && steps === "";
  if (!mayMeanSystem) return patterns;
  return [...patterns, ...patterns.map((pattern): RulePattern => ({ ...pattern, anchor: "system", isGuess: true }))];
}
