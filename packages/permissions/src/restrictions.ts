import { entryAt, walk } from "./disk.js";
import type { CommandLine, Target } from "./footprint.js";
import { describe, firstMatch, type Match, restrictsReads, type Source } from "./rule-book.js";
import type { Situation } from "./situation.js";

/** A deny or ask rule that bears on a call. */
export interface Restriction {
  readonly reason: string;
  /** False if the rule may or may not match, and only running the call would tell. */
  readonly isCertain: boolean;
}

const MAX_QUOTED_CHARS = 120;

export function quoted(text: string): string {
  return `\`${text.length > MAX_QUOTED_CHARS ? `${text.slice(0, MAX_QUOTED_CHARS).toWellFormed()}…` : text}\``;
}

const certain = (what: string, match: Match): Restriction => ({
  reason: `${what} matches ${describe(match)}.`,
  isCertain: true,
});
const possible = (reason: string): Restriction => ({ reason, isCertain: false });

/** The first rule that certainly matches any part of the call, or else the first that may. */
export function restrictionOn(situation: Situation, behavior: "deny" | "ask"): Restriction | undefined {
  if (situation.rules[behavior].length === 0) return undefined;
  let first: Restriction | undefined;
  for (const restriction of restrictions(situation, behavior)) {
    if (restriction.isCertain) return restriction;
    first ??= restriction;
  }
  return first;
}

function* restrictions(situation: Situation, behavior: "deny" | "ask"): Generator<Restriction> {
  const { call, touches, footprint } = situation;
  const sources = situation.rules[behavior];
  // The sandbox stands in for asking about every command, though not for asking about some.
  const skipsBare = behavior === "ask" && touches.isSandboxed;
  const whole = firstMatch(sources, (list) => {
    const bare = list.forTool(call.tool) ?? (footprint.commandLines.length > 0 ? list.bare("Bash") : undefined);
    return (
      (skipsBare && bare?.tool === "Bash" ? undefined : bare) ?? list.forCall(call.tool, call.input, touches.subject)
    );
  });
  if (whole) yield certain(`This call of ${call.tool.name}`, whole);
  for (const host of touches.hosts ?? []) {
    const match = firstMatch(sources, (list) => list.forHost(host));
    if (match) yield certain(host, match);
  }
  for (const line of footprint.commandLines) yield* onCommand(line, sources);
  for (const target of footprint.targets) {
    // A search tool leaves out denied files by itself, but cannot ask about one halfway.
    const isSearch = behavior === "ask" && target.access.kind === "read" && footprint.declared.includes(target);
    yield* onFile(target, target.access.isTree === true || isSearch, behavior, situation);
  }
  yield* onPrinted(sources, situation);
}

/** Never certain, since git is asked for all that a command could print. */
function* onPrinted(sources: readonly Source[], { printed, places }: Situation): Generator<Restriction> {
  if (!restrictsReads(sources)) return;
  if (!printed) return yield possible("Which files git would print cannot be told, and some are under a rule.");
  for (const path of printed) {
    const match = places.match(sources, "read", path);
    if (match)
      return yield possible(`Git may print ${path}, which matches ${describe(match)}. Name only what is needed.`);
  }
}

function* onCommand({ text, unclear, steps }: CommandLine, sources: readonly Source[]): Generator<Restriction> {
  const compound = firstMatch(sources, ({ commands }) => commands.findCompound(text));
  if (compound) yield certain(quoted(text), compound);
  for (const { part } of steps) {
    for (const spelling of part.spellings) {
      const match = firstMatch(sources, ({ commands }) => commands.find(spelling));
      if (match) yield certain(quoted(spelling), match);
    }
    const { knownStart, forms } = part;
    const match =
      knownStart === undefined ? undefined : firstMatch(sources, ({ commands }) => commands.findPossible(knownStart));
    if (match) yield possible(`Once expanded, ${quoted(forms[0] ?? "")} could match ${describe(match)}.`);
  }
  if (!unclear) return;
  const isAtStake = ({ list }: Source): boolean =>
    !list.commands.isEmpty || list.pathRules.read.length + list.pathRules.write.length > 0;
  if (sources.some(isAtStake)) yield possible(`The command cannot be checked against the rules, because ${unclear}.`);
}

function* onFile(
  { access, paths }: Target,
  isTree: boolean,
  behavior: "deny" | "ask",
  situation: Situation,
): Generator<Restriction> {
  const { places, footprint } = situation;
  const sources = situation.rules[behavior];
  const name = access.kind === "read" ? "Read" : "Edit";
  const bare = access.isGuess ? undefined : firstMatch(sources, (list) => list.bare(name));
  if (bare) yield certain(paths[0] ?? "A file", bare);

  // What may not be read may not be changed either.
  const kinds: readonly ("read" | "write")[] =
    access.kind === "write" && behavior === "deny" ? ["write", "read"] : [access.kind];
  if (!sources.some(({ list }) => kinds.some((kind) => list.pathRules[kind].length > 0))) return;
  const matchOf = (path: string): Match | undefined =>
    kinds.reduce<Match | undefined>((match, kind) => match ?? places.match(sources, kind, path), undefined);
  for (const path of paths) {
    const match = matchOf(path);
    if (match) yield certain(path, match);
  }
  const real = paths.at(-1);
  if (real === undefined || (access.isTree && !footprint.isLocal)) {
    yield possible("Which files the command reaches is known only when it runs, and some are under a rule.");
  }
  if (real === undefined || !isTree || !footprint.isLocal || !entryAt(real)?.isDirectory()) return;
  for (const route of walk(real, footprint.allowance)) {
    if (route === undefined) return yield possible(`${real} holds too many files to check against the rules.`);
    for (const path of paths) {
      const match = matchOf(path.replace(/\/$/, "") + route);
      if (match)
        yield certain(`It reaches everything in ${path}, so name only what is needed: ${route.slice(1)}`, match);
    }
  }
}
