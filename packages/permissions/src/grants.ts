import { entryAt } from "./disk.js";
import type { CommandLine, Step, Target } from "./footprint.js";
import { isInside } from "./places.js";
import { isOwnRepository } from "./repositories.js";
import { quoted } from "./restrictions.js";
import { describe, firstMatch, type Match } from "./rule-book.js";
import type { Situation } from "./situation.js";

/** One thing that a call needs: what grants it, or else why it asks and which rules would grant it. */
export type Need =
  | { readonly isGranted: true; readonly source: "rule" | "mode" | "sandbox" | "read_only"; readonly reason: string }
  | { readonly isGranted: false; readonly reason?: string | undefined; readonly rules?: readonly string[] | undefined };

const byRule = (match: Match): Need => ({
  isGranted: true,
  source: "rule",
  reason: `It is allowed by ${describe(match)}.`,
});
const READS_INSIDE: Need = {
  isGranted: true,
  source: "read_only",
  reason: "It only reads, inside the working directories.",
};
const EDITS_INSIDE: Need = {
  isGranted: true,
  source: "mode",
  reason: "The mode is acceptEdits, and it stays inside the working directories.",
};
const SANDBOXED: Need = { isGranted: true, source: "sandbox", reason: "It runs in the sandbox." };

/** A call is allowed when all of these are granted. There is always at least one. */
export function needsOf(situation: Situation): Need[] {
  const { call, touches, footprint, rules, cwd } = situation;
  const whole = firstMatch(
    rules.allow,
    (list) => list.forTool(call.tool) ?? list.forCall(call.tool, call.input, touches.subject),
  );
  // `Bash` speaks for commands, which are looked at below.
  if (whole && (whole.rule.tool !== "Bash" || footprint.commandLines.length === 0)) return [byRule(whole)];

  const needs = [
    ...footprint.declared.map((target) => fileNeed(target, situation)),
    ...footprint.commandLines.flatMap((line) => commandNeeds(line, situation)),
    ...(touches.hosts ?? []).map((host): Need => {
      const match = firstMatch(rules.allow, (list) => list.forHost(host));
      const reason = footprint.commandLines.length > 0 ? `No rule allows connecting to ${host}.` : undefined;
      return match ? byRule(match) : { isGranted: false, reason, rules: [`WebFetch(domain:${host})`] };
    }),
  ];
  // A tool that asks about harmless reading has a reason of its own, which only a rule for that tool answers.
  const isHarmless = needs.every((need) => need === READS_INSIDE);
  const isExplained =
    footprint.commandLines.length > 0 ||
    footprint.declared.some(({ paths }) => !paths.every((path) => isInside(path, cwd)));
  if (!isHarmless || (call.isReadOnly && isExplained)) return needs.length > 0 ? needs : [READS_INSIDE];
  const { subject } = touches;
  const rule = subject === undefined ? call.tool.name : `${call.tool.name}(${subject})`;
  return [{ isGranted: false, rules: footprint.commandLines.length > 0 || /[*\n]/.test(rule) ? undefined : [rule] }];
}

function commandNeeds({ text, unclear, steps }: CommandLine, situation: Situation): Need[] {
  const { rules, touches } = situation;
  if (touches.isSandboxed) return [SANDBOXED];
  const exact = firstMatch(rules.allow, ({ commands }) => commands.findExact(text));
  if (exact) return [byRule(exact)];
  if (unclear) return [{ isGranted: false, reason: `The command is not understood, because ${unclear}.` }];
  const bare = firstMatch(rules.allow, (list) => list.bare("Bash"));
  return bare ? [byRule(bare)] : steps.flatMap((step) => stepNeeds(step, situation));
}

function stepNeeds({ part, targets }: Step, situation: Situation): Need[] {
  const { forms, effect, suggestion } = part;
  if (targets.some(({ access }) => access.isRedirect)) return targets.map((target) => fileNeed(target, situation));
  if (part.isCovered) return [];
  const match = firstMatch(situation.rules.allow, ({ commands }) => {
    const find = (form: string) => (effect === "runs_anything" ? commands.findExact(form) : commands.find(form));
    return forms.map(find).find(Boolean);
  });
  if (match) return [byRule(match)];

  const name = quoted(forms[0] ?? "");
  const rules =
    suggestion === undefined || (effect === "runs_anything" && suggestion.includes("*"))
      ? undefined
      : [`Bash(${suggestion})`];
  if (effect !== "reads" && effect !== "edits") return [{ isGranted: false, reason: `No rule allows ${name}.`, rules }];
  if (part.usesEnvironment) return [{ isGranted: false, reason: `${name} uses an inherited variable.`, rules }];
  const needs = targets.map((target) => fileNeed(target, situation));
  const lacking = needs.find(({ isGranted }) => !isGranted);
  if (lacking) return [{ isGranted: false, reason: `${name}: ${lacking.reason}`, rules }];
  if (effect === "reads") return needs.length > 0 ? needs : [READS_INSIDE];
  return situation.mode === "acceptEdits"
    ? [EDITS_INSIDE]
    : [{ isGranted: false, reason: `No rule allows ${name}.`, rules }];
}

function fileNeed({ access, paths }: Target, situation: Situation): Need {
  const { rules, places, workingDirectories, mode } = situation;
  const real = paths.at(-1);
  if (real === undefined || (access.isRedirect && access.isGlob)) {
    return { isGranted: false, reason: "A path is known only when the command runs." };
  }
  if (access.isRepository && !isOwnRepository(real, situation.cwd, situation.footprint)) {
    return { isGranted: false, reason: `Git would obey the configuration that it finds from ${real}.` };
  }
  const isRead = access.kind === "read";
  const outside = paths.find((path) => !isInside(path, workingDirectories));
  if (!outside && isRead) return READS_INSIDE;
  if (!outside && mode === "acceptEdits") return EDITS_INSIDE;

  const name = isRead ? "Read" : "Edit";
  const matchOf = (path: string): Match | undefined => places.match(rules.allow, access.kind, path);
  const mustMatch = isRead ? paths.filter((path) => !isInside(path, workingDirectories)) : paths;
  const match =
    firstMatch(rules.allow, (list) => list.bare(name)) ??
    (mustMatch.every(matchOf) ? matchOf(mustMatch[0] ?? real) : undefined);
  if (match) return byRule(match);
  return {
    isGranted: false,
    reason: outside ? `${outside} is outside the working directories.` : `It writes ${real}.`,
    rules: paths.every((path) => /^\/[^*?[\]\\\n]*\S$/.test(path) && !entryAt(path)?.isDirectory())
      ? paths.map((path) => `${name}(/${path})`)
      : undefined,
  };
}
