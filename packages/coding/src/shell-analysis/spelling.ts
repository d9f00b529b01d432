import { posix } from "node:path";
import type { CommandPart } from "@halyard/tools";
import { gitSubcommand } from "./git.js";
import { lists } from "./options.js";
import { type Arg, literal } from "./words.js";

const MAX_SUGGESTION_CHARS = 200;
const HAS_SUBCOMMANDS = "git npm pnpm yarn bun cargo go make just gradle mvn dotnet pip";
/** Their next word chooses what runs, so a rule must reach past it. */
const RUNS_BY_NAME = "run run-script exec dlx x";
/** Any arguments of these amount to any command. */
const TOO_OPEN = "config submodule rebase bisect";

/** Programs in the system's folders are what their names say. Any other path could hold anything. */
export function isSystemProgram(path: string): boolean {
  return /^(\/usr)?\/bin\/[^/]+$|^[^/]+$/.test(path);
}

/** The ways in which rules see a program with its arguments, after the `variables` that allow rules may not skip. */
export function spell(
  words: readonly Arg[],
  variables: readonly string[],
): Pick<CommandPart, "forms" | "spellings" | "knownStart"> {
  const [program = literal(""), ...args] = words;
  const name = { ...program, text: posix.basename(program.text) };
  const plainest = [name, ...(name.text.toLowerCase() === "git" ? gitSubcommand(args) : args)];
  const written = [...variables, ...words.map(({ source }) => source)].join(" ");
  // An argument with a space in it keeps its quotes, or it would pass for two.
  const tidied = [isSystemProgram(program.text) ? name : program, ...args].map(({ text, source }) =>
    /\s|^$/.test(text) ? source : text,
  );
  const forms = [...new Set([[...variables, ...tidied].join(" "), written])];
  const unquoted = [words, [name, ...args], plainest].map((list) => list.map(({ text }) => text).join(" "));
  // Some file systems find `rm` under `RM`.
  const lowered = name.text.toLowerCase() + (unquoted[2] ?? "").slice(name.text.length);
  const firstUnknown = plainest.findIndex(({ start }) => start !== undefined);
  return {
    forms,
    spellings: [...new Set([...forms, ...unquoted, lowered])],
    knownStart:
      firstUnknown < 0
        ? undefined
        : plainest
            .slice(0, firstUnknown + 1)
            .map(({ text, start }) => start ?? text)
            .join(" "),
  };
}

/** A prefix for a tool with subcommands, and else the exact command if it is short and always means the same. */
export function suggest(words: readonly Arg[], form: string): string | undefined {
  const [program = "", subcommand = ""] = words.map(({ text }) => text);
  const length = lists(RUNS_BY_NAME, subcommand) ? 3 : 2;
  const prefix = words
    .slice(0, length)
    .map(({ source }) => source)
    .join(" ");
  const isPrefix = words.length >= length && /^\w+( [a-z][\w:-]*)+$/.test(prefix) && form.startsWith(prefix);
  if (isPrefix && lists(HAS_SUBCOMMANDS, program) && !lists(TOO_OPEN, subcommand)) return `${prefix} *`;
  const isFixed = words.every(({ start }) => start === undefined) && !/[*\n]/.test(form);
  return isFixed && form.length <= MAX_SUGGESTION_CHARS ? form : undefined;
}
