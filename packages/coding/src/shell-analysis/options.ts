import { type Arg, literal } from "./words.js";

/** Each member lists option names with spaces between. A name of one letter is a short option. */
export interface OptionSpec {
  /** These take a value, attached or as the next argument. */
  readonly valued?: string;
  /** These take a value only if it is attached. */
  readonly attached?: string;
  /** These make the program do more than it is known for. */
  readonly refused?: string;
  /** If given, the only others that are understood. */
  readonly flags?: string;
  /** Options end at the first operand, as they do for a program that runs another. */
  readonly stopsAtOperand?: boolean;
}

interface Option {
  readonly name: string;
  readonly value?: Arg | undefined;
}

export interface ParsedOptions {
  readonly options: readonly Option[];
  readonly operands: readonly Arg[];
  /** No option is refused or unknown. */
  readonly isUnderstood: boolean;
}

export function lists(names: string | undefined, name: string): boolean {
  return names !== undefined && ` ${names} `.includes(` ${name} `);
}

export function hasOption({ options }: ParsedOptions, names: string | undefined): boolean {
  return options.some(({ name }) => lists(names, name));
}

export function parseOptions(args: readonly Arg[], spec: OptionSpec): ParsedOptions {
  const options: Option[] = [];
  const operands: Arg[] = [];
  let hasEnded = false;
  let isUnderstood = true;
  const rest = args.values();
  for (const arg of rest) {
    const word = arg.value ?? "";
    if (hasEnded || !/^-./s.test(word)) {
      operands.push(arg);
      hasEnded ||= spec.stopsAtOperand === true;
    } else if (word === "--") {
      hasEnded = true;
    } else {
      // A wildcard in a name could become any option.
      if (arg.isGlob && !/^--[\w-]+=/.test(word)) isUnderstood = false;
      for (const { name, value } of word.startsWith("--") ? [longOption(word)] : shortOptions(word, spec)) {
        options.push({ name, value: value ?? (lists(spec.valued, name) ? rest.next().value : undefined) });
      }
    }
  }
  return { options, operands, isUnderstood: isUnderstood && options.every(({ name }) => isKnown(name, spec)) };
}

function longOption(word: string): Option {
  const at = word.indexOf("=");
  const name = word.slice(2, at < 0 ? undefined : at);
  // `--e` abbreviates a long option, and is not `-e`.
  return { name: name.length > 1 ? name : "?", value: at < 0 ? undefined : literal(word.slice(at + 1)) };
}

function shortOptions(word: string, { valued, attached }: OptionSpec): Option[] {
  const options: Option[] = [];
  for (let at = 1; at < word.length; at++) {
    const name = word.charAt(at);
    const takesRest = at + 1 < word.length && (lists(valued, name) || lists(attached, name));
    options.push({ name, value: takesRest ? literal(word.slice(at + 1)) : undefined });
    if (takesRest) break;
  }
  return options;
}

function isKnown(name: string, { valued, attached, refused, flags }: OptionSpec): boolean {
  if (!/^\w[\w-]*$/.test(name) || lists(refused, name)) return false;
  if (lists(valued, name) || lists(attached, name) || lists(flags, name)) return true;
  // Most programs accept any start of a long option's name.
  const mayAbbreviate = name.length > 1 && ` ${refused ?? ""} ${valued ?? ""}`.includes(` ${name}`);
  return flags === undefined && !mayAbbreviate;
}
