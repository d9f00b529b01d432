import type { Word, WordPart } from "unbash";

/** One argument, as far as it can be known without running anything. */
export interface Arg {
  /** As it was written. */
  readonly source: string;
  /** Without its quotes. Expansions are left as they were written. */
  readonly text: string;
  /** What the program gets, with `*` for each wildcard of a glob. `undefined` if that is not known. */
  readonly value: string | undefined;
  readonly isGlob: boolean;
  /** If the shell will expand it: the text before the first expansion. */
  readonly start: string | undefined;
}

/** The variables that the command has set, or whose value is known anyway. */
export type Bindings = ReadonlyMap<string, Arg>;

const MAX_BRACE_WORDS = 64;

export function literal(text: string, source = text): Arg {
  return { source, text, value: text, isGlob: false, start: undefined };
}

export function unknown(text: string): Arg {
  return { source: text, text, value: undefined, isGlob: false, start: "" };
}

/** The arguments that a word becomes: more than one if it has braces. */
export function argsOf(word: Word, bindings: Bindings): Arg[] {
  let args = word.parts ? [literal("")] : [literal(word.value, word.text)];
  for (const part of word.parts ?? []) {
    const choices = part.type === "BraceExpansion" ? braceChoices(part.text) : [pieceOf(part, bindings, false)];
    if (args.length * choices.length > MAX_BRACE_WORDS) return [unknown(word.text)];
    args = args.flatMap((arg) => choices.map((choice) => joined(arg, choice)));
  }
  // The shell drops an empty word that has no quotes, as in `{,rm}`.
  return args.filter(({ source }) => source !== "").map((arg) => withHome(arg, bindings));
}

function braceChoices(text: string): Arg[] {
  const isPlainList = /^\{[\w./,+=:@~-]*\}$/.test(text) && text.includes(",");
  if (isPlainList)
    return text
      .split(/[{,}]/)
      .slice(1, -1)
      .map((choice) => literal(choice));
  return [/^\{\d+\.\.\d+\}$/.test(text) ? wildcard(text) : unknown(text)];
}

/** Every kind of wildcard counts as `*`, which can only match more. */
function wildcard(text: string): Arg {
  return { source: text, text, value: "*", isGlob: true, start: "" };
}

function pieceOf(part: WordPart, bindings: Bindings, isQuoted: boolean): Arg {
  switch (part.type) {
    case "Literal":
    case "SingleQuoted":
      return literal(part.value, part.text);
    case "AnsiCQuoted":
      // A NUL ends the text.
      return literal(part.value.split("\0", 1).join(""), part.text);
    case "DoubleQuoted":
    case "LocaleString": {
      const pieces = part.parts.map((child) => pieceOf(child, bindings, true));
      return { ...pieces.reduce(joined, literal("")), source: part.text };
    }
    case "Glob":
      return part.kind === "bracket" && /[$`/]/.test(part.text) ? unknown(part.text) : wildcard(part.text);
    default: {
      const name = part.text === "$(pwd)" ? "PWD" : /^\$(?:(\w+)|\{(\w+)\})$/.exec(part.text)?.slice(1).join("");
      const bound = name === undefined ? undefined : bindings.get(name);
      const isSplit = !isQuoted && /[\s*?[]/.test(bound?.value ?? "");
      if (bound && !isSplit) return { ...unknown(part.text), value: bound.value, isGlob: bound.isGlob };
      // What it holds is judged as a command of its own, and the program gets a pipe.
      if (part.type === "ProcessSubstitution") return { ...unknown(part.text), value: "/dev/stdin" };
      return unknown(part.text);
    }
  }
}

function joined(a: Arg, b: Arg): Arg {
  return {
    source: a.source + b.source,
    text: a.text + b.text,
    value: a.value === undefined || b.value === undefined ? undefined : a.value + b.value,
    isGlob: a.isGlob || b.isGlob,
    start: a.start ?? (b.start === undefined ? undefined : a.text + b.start),
  };
}

function withHome(arg: Arg, bindings: Bindings): Arg {
  if (!arg.source.startsWith("~") || arg.value === undefined) return arg;
  const home = /^~(\/|$)/.test(arg.source) ? bindings.get("HOME")?.value : undefined;
  return { ...arg, value: home === undefined ? undefined : home + arg.value.slice(1) };
}
