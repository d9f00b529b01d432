import type { CommandPart, FileAccess } from "@halyard/tools";
import { hasOption, lists, type OptionSpec, type ParsedOptions, parseOptions } from "./options.js";
import { type Arg, literal } from "./words.js";

/** A file that an argument names. Its directory is not applied yet. */
export type FileUse = Omit<FileAccess, "path" | "isGlob"> & { readonly arg: Arg };

/** What a program does with these arguments. */
export interface Usage {
  readonly effect: CommandPart["effect"];
  readonly files: readonly FileUse[];
}

export type Program = (args: readonly Arg[]) => Usage;

export const HERE = literal(".");

export function reading(args: readonly Arg[], more?: Partial<FileUse>): FileUse[] {
  return args.map((arg) => ({ kind: "read", arg, ...more }));
}

export function writing(args: readonly Arg[], more?: Partial<FileUse>): FileUse[] {
  return args.map((arg) => ({ kind: "write", arg, ...more }));
}

export function areKnown(args: readonly Arg[]): boolean {
  return args.every(({ value }) => value !== undefined);
}

export const unknownProgram: Program = (args) => {
  const named = args.flatMap((arg) => {
    // As in `--config=file`, `if=file` and `@file`.
    const value = arg.value?.replace(/^(?:[\w-]+=)?@?/, "");
    return value && !/^-|\n/.test(value) ? { ...arg, value } : [];
  });
  return { effect: "unknown", files: reading(named, { isGuess: true }) };
};

/** An unknown program that takes in whole folders. */
export const archiver: Program = (args) => ({
  effect: "unknown",
  files: unknownProgram(args).files.map((file) => ({ ...file, isTree: true })),
});

/** Prints its arguments or facts of its own. A glob among them still lists a folder. */
export const printer: Program = (args) => ({ effect: "reads", files: reading(args.filter(({ isGlob }) => isGlob)) });

/** A program that is harmless only when its arguments, joined by spaces, look like this. */
export function onlyAs(form: RegExp): Program {
  return (args) =>
    areKnown(args) && form.test(args.map(({ value }) => value).join(" ")) ? printer(args) : unknownProgram(args);
}

export interface ReaderSpec extends OptionSpec {
  /** The first operand is a pattern or a script, unless one of these options stands in for it. */
  readonly scriptOptions?: string;
  readonly isHarmlessScript?: (script: string) => boolean;
  /** Whether it reads the files below a folder: always, or with one of these options. */
  readonly recursive?: true | string;
  /** With no operand it looks at the current directory. */
  readonly startsHere?: boolean;
  /** These options name a file to write. */
  readonly outputs?: string;
}

/** A program that reads the files that its operands name. */
export function reader(spec: ReaderSpec = {}): Program {
  return (args) => readerUsage(parseOptions(args, spec), args, spec);
}

export function readerUsage(parsed: ParsedOptions, args: readonly Arg[], spec: ReaderSpec): Usage {
  const { scriptOptions, isHarmlessScript, recursive, refused, valued, outputs } = spec;
  const valuesOf = (names: string | undefined): Arg[] =>
    parsed.options.flatMap(({ name, value }) => (value && lists(names, name) ? value : []));
  const operands = [...parsed.operands];
  const scripts =
    scriptOptions === undefined || hasOption(parsed, scriptOptions) ? valuesOf(scriptOptions) : operands.splice(0, 1);
  const isTree = recursive === true || hasOption(parsed, recursive);
  if (operands.length === 0 && (spec.startsHere || isTree)) operands.push(HERE);

  // A glob can become several arguments, and an option that the table lacks may name a file.
  const strays = [
    ...[...scripts, ...valuesOf(valued)].filter(({ isGlob }) => isGlob),
    ...parsed.options.flatMap(({ name, value }) =>
      value && (!lists(valued, name) || lists(refused, name)) ? value : [],
    ),
  ];
  // An argument that is not known could be any option.
  const isHarmless =
    parsed.isUnderstood &&
    ((refused === undefined && spec.flags === undefined) || areKnown(args)) &&
    (!isHarmlessScript ||
      scripts.every(({ value, isGlob }) => value !== undefined && !isGlob && isHarmlessScript(value)));
  return {
    effect: isHarmless ? "reads" : "unknown",
    files: [
      ...reading(operands, { isTree }),
      ...reading(strays, { isGuess: true }),
      ...reading([...scripts, ...valuesOf(valued)].filter(({ value }) => value === undefined)),
      ...writing(valuesOf(outputs)),
    ],
  };
}
