import { posix } from "node:path";
import type { CommandPart } from "@halyard/tools";
import { anyway, type Directories, either, entered, type Findings, type Outcome, stayingIn } from "./findings.js";
import { lists } from "./options.js";
import { programNamed } from "./programs.js";
import { isSystemProgram, spell, suggest } from "./spelling.js";
import { areKnown, reading, type Usage } from "./usage.js";
import { holdsCode, isHarmlessToExport, redefinesPrograms, setsVariables } from "./variables.js";
import { type Arg, unknown } from "./words.js";
import { unwrap, type Wrapped } from "./wrappers.js";

const ASSIGNMENT = /^([^=\s/]+?)\+?=/;

/** A program with its arguments, and what surrounds it. */
export interface Invocation {
  readonly words: readonly Arg[];
  /** The assignments before it, as written. */
  readonly variables: readonly string[];
  /** The here-document or here-string on its standard input. */
  readonly input: Arg | undefined;
  readonly usesEnvironment: boolean;
  readonly isCovered: boolean;
  readonly directories: Directories;
}

export type ReadScript = (source: string, directories: Directories) => Outcome;

/** Adds the parts that an invocation comes to, looking through whatever runs another command. */
export function invoke(invocation: Invocation, findings: Findings, readScript: ReadScript): Outcome {
  const { words, directories } = invocation;
  const [program, ...args] = words;
  if (!program) return stayingIn(directories);
  if (program.start !== undefined) findings.giveUp("the name of a program is known only when it runs");
  const name = posix.basename(program.text);
  const variables = invocation.variables.filter((text) => !isHarmlessToExport(ASSIGNMENT.exec(text)?.[1] ?? ""));
  const isAsNamed = isSystemProgram(program.text) && variables.length === 0;
  const spelled = spell(words, variables);
  const add = ({ effect, files }: Usage, more?: Partial<CommandPart>): void => {
    const suggestion = suggest(words, spelled.forms[0] ?? "");
    findings.parts.push({
      ...spelled,
      effect: isAsNamed || effect === "runs_anything" ? effect : "unknown",
      files: findings.locate(files, directories),
      usesEnvironment: invocation.usesEnvironment,
      isCovered: invocation.isCovered,
      // What it is fed may be a script, which an exact rule would not pin down.
      suggestion: invocation.input && !suggestion?.endsWith(" *") ? undefined : suggestion,
      ...more,
    });
  };

  const wrapped = unwrap(name, args);
  if (wrapped) {
    const isTransparent = wrapped.kind === "transparent" && isAsNamed && !wrapped.isUnclear;
    const effect = isTransparent ? "reads" : wrapped.kind === "exact" ? "runs_anything" : "unknown";
    const { files } = lists("find xargs", name) && !isTransparent ? programNamed(name)(args) : { files: [] };
    add(
      { effect, files },
      isTransparent ? { knownStart: undefined, ...(wrapped.commands && { usesEnvironment: false }) } : {},
    );
    const isCovered = invocation.isCovered || !isTransparent;
    return runWrapped(wrapped, { ...invocation, variables: [], isCovered }, findings, readScript);
  }
  if (lists("cd pushd popd", program.text)) {
    const target = program.text === "popd" ? unknown("") : cdTarget(args, findings, program.text === "cd");
    const passed = entered(target, directories);
    // Both the path as the system would follow it and as `cd` shortens it.
    const files = [
      ...findings.locate(reading([target]), directories),
      ...passed.map((path) => ({ kind: "read" as const, path })),
    ];
    add({ effect: "reads", files: [] }, { files });
    return { passed, failed: directories };
  }
  add(programNamed(name)(args));
  noteBuiltin(name, args, findings);
  return stayingIn(directories);
}

function cdTarget(args: readonly Arg[], { bindings }: Findings, goesHome: boolean): Arg {
  const [target = goesHome ? bindings.get("HOME") : undefined, ...more] = args[0]?.text === "--" ? args.slice(1) : args;
  return !target || more.length > 0 || /^[-+]/.test(target.value ?? "") ? unknown("") : target;
}

function runWrapped(wrapped: Wrapped, outer: Invocation, findings: Findings, readScript: ReadScript): Outcome {
  if (wrapped.isUnclear) findings.giveUp(`the options of ${outer.words[0]?.text} are not understood`);
  if (!findings.mayRead(outer.words.length)) return stayingIn(outer.directories);
  findings.depth++;
  const directories = wrapped.changesDirectory ? either(outer.directories, [undefined]) : outer.directories;
  let outcome = stayingIn(directories);
  for (const command of wrapped.commands ?? []) {
    // `env` and `sudo` take assignments before the command.
    const takesVariables = lists("env sudo", posix.basename(outer.words[0]?.text ?? ""));
    const count = takesVariables
      ? Math.max(
          0,
          command.findIndex(({ text }) => !text.includes("=")),
        )
      : 0;
    const variables = command.slice(0, count);
    if (variables.some((arg) => isRiskyAssignment(arg))) findings.giveUp("a variable may hold a command");
    if (count > 0) findings.hasTextVariable = true;
    for (const { text } of variables) findings.forget(text.split("=", 1)[0]);
    const inner = { words: command.slice(count), variables: variables.map(({ text }) => text), directories };
    outcome = invoke({ ...outer, ...inner }, findings, readScript);
  }
  if (wrapped.script) {
    const words = wrapped.script === "input" ? [outer.input ?? unknown("")] : wrapped.script;
    if (words.some(({ start }) => start !== undefined)) findings.giveUp("it runs code that is known only when it runs");
    const { parts, bindings } = findings;
    const first = parts.length;
    // Another shell does not see this one's own variables.
    if (!wrapped.isSameShell) findings.bindings = new Map([...bindings].filter(([name]) => name === "HOME"));
    outcome = readScript(words.map(({ text }) => text).join(" "), directories);
    if (!wrapped.isSameShell) findings.bindings = bindings;
    if (outer.isCovered) for (const part of parts.splice(first)) parts.push({ ...part, isCovered: true });
  }
  findings.depth--;
  if (wrapped.isSameShell) return outcome;
  // A trap runs in this shell, at a time of its own.
  const mayMove = outer.words[0]?.text === "trap" && anyway(outcome) !== directories;
  return stayingIn(mayMove ? either(outer.directories, [undefined]) : outer.directories);
}

function isRiskyAssignment({ text, start }: Arg): boolean {
  return holdsCode(text.split("=", 1).join("")) || (start !== undefined && !start.includes("="));
}

/** Builtins that change what later words mean, or that evaluate their arguments. */
function noteBuiltin(name: string, args: readonly Arg[], findings: Findings): void {
  if (redefinesPrograms(name) && args.length > 0) findings.giveUp(`${name} can change what a name runs`);
  // An argument that is not known may turn out to be `-v`.
  if (
    lists("printf test [", name) &&
    args.some(({ value = "" }) => value.includes("[") && /\$\(|`/.test(value)) &&
    !areKnown(args)
  ) {
    findings.giveUp(`${name} can evaluate its arguments`);
  }
  const takesNames =
    setsVariables(name) || (lists("printf test [", name) && args.some(({ text }) => /^-[vR]/.test(text)));
  if (!takesNames) return;
  const names = args.filter(({ text }) => !text.startsWith("-")).slice(0, name === "printf" ? 1 : undefined);
  const hidesCode =
    names.some((arg) => isRiskyAssignment(arg) || /^[^=]*\[|^\w+=\(.*[$`]/s.test(arg.text)) ||
    args.some(({ text }) => /^-v./.test(text) || (/^-\w*[inC]/.test(text) && !lists("read wait", name)));
  if ((hidesCode && name !== "wait") || name === "let") findings.giveUp(`${name} can evaluate its arguments`);
  findings.hasTextVariable = true;
  if (lists("export local declare readonly", name))
    for (const { text } of names) findings.forget(text.split(/\+?=/, 1)[0]);
  else findings.forget();
}
