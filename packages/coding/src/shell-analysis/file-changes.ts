import { posix } from "node:path";
import { hasOption, type OptionSpec, parseOptions } from "./options.js";
import { areKnown, type FileUse, type Program, reading, writing } from "./usage.js";
import type { Arg } from "./words.js";

/** A program that changes the files that its operands name. */
export function changer(spec: OptionSpec, use?: Partial<FileUse>): Program {
  return (args) => {
    const { operands, isUnderstood } = parseOptions(args, spec);
    return { effect: isUnderstood && areKnown(args) ? "edits" : "unknown", files: writing(operands, use) };
  };
}

/** The same, for a program that acceptEdits does not cover. */
export function neverAccepted(program: Program): Program {
  return (args) => ({ ...program(args), effect: "unknown" });
}

export function remover(flags: string): Program {
  const program = changer({ flags }, { isRemoval: true, isTree: true });
  // With its variable empty, "$DIR"/* is everything.
  const atWorst = (arg: Arg): Arg[] =>
    arg.value === undefined && arg.start === "" && /\/\*?$/.test(arg.text) ? [arg, { ...arg, value: "/" }] : [arg];
  return (args) => program(args.flatMap(atWorst));
}

/** `cp`, `mv` and `ln`: the last operand is the destination, or a folder to put the others in. */
export function copier(flags: string, sourceKind: FileUse["kind"]): Program {
  return (args) => {
    const parsed = parseOptions(args, { flags, valued: "t target-directory" });
    const sources = [...parsed.operands];
    const folder = parsed.options.find(({ name }) => name === "t" || name === "target-directory")?.value;
    const destinations = folder ? [folder] : sources.splice(-1);
    const inside = destinations.flatMap((destination) => sources.map((source) => placedIn(destination, source)));
    // A copied tree can overwrite anything below the destination.
    const isTree = hasOption(parsed, "r R a recursive");
    return {
      effect: parsed.isUnderstood && areKnown(args) ? "edits" : "unknown",
      files: [
        ...reading(sources, { kind: sourceKind, isTree: true }),
        ...writing(destinations),
        ...writing(inside, { isTree }),
      ],
    };
  };
}

function placedIn(folder: Arg, source: Arg): Arg {
  const isKnown = folder.value !== undefined && source.value !== undefined;
  const value = isKnown ? `${folder.value}/${posix.basename(source.value)}` : undefined;
  return { ...folder, value, isGlob: folder.isGlob || source.isGlob };
}
