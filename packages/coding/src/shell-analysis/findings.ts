import { posix } from "node:path";
import type { CommandPart, FileAccess } from "@halyard/tools";
import type { FileUse } from "./usage.js";
import type { Arg, Bindings } from "./words.js";

/** Where the shell may be. `undefined` stands for anywhere. */
export type Directories = readonly (string | undefined)[];

/** Where the shell may be after a command, by how that ended. */
export interface Outcome {
  readonly passed: Directories;
  readonly failed: Directories;
}

const BASE_ALLOWANCE = 10_000;
const MAX_REREADS = 4;
const MAX_DEPTH = 24;
const MAX_PARTS = 5_000;
const MAX_FILES = 10_000;
const MAX_DIRECTORIES = 8;
const MAX_DIRECTORY_CHARS = 1024;
const STREAMS = /^\/dev\/(null|stdin|stdout|stderr|zero|u?random|fd\/[012])$/;

export function either(a: Directories, b: Directories): Directories {
  if (a === b) return a;
  const all = [...new Set([...a, ...b])];
  return all.length > MAX_DIRECTORIES ? [...all.slice(0, MAX_DIRECTORIES - 1).filter(Boolean), undefined] : all;
}

export function stayingIn(directories: Directories): Outcome {
  return { passed: directories, failed: directories };
}

export function anyway({ passed, failed }: Outcome): Directories {
  return either(passed, failed);
}

/** `cd` settles `..` by the text of the path, not by where links lead. */
export function entered(target: Arg, directories: Directories): Directories {
  const { value } = target;
  if (value === undefined || target.isGlob) return [undefined];
  return (value.startsWith("/") ? ["/"] : directories).map((from) => {
    // Resolving goes through the whole path, which a long run of `cd name` would do time after time.
    const directory =
      from && (from !== "/" && /^\w[^/]*$/.test(value) ? `${from}/${value}` : posix.resolve(from, value));
    return directory && directory.length <= MAX_DIRECTORY_CHARS ? directory : undefined;
  });
}

/** What the analysis of one command line has gathered so far. */
export class Findings {
  readonly parts: CommandPart[] = [];
  unclear: string | undefined;
  bindings: Bindings;
  /** Counts the expansions of variables that the command did not set. */
  inheritedUses = 0;
  /** Arithmetic evaluates a variable's text, and that text can hold a command. Either one alone is harmless. */
  hasVariableArithmetic = false;
  hasTextVariable = false;
  /** How many wrappers, scripts and loops lie around the place being read. */
  depth = 0;

  #allowance: number;
  #fileCount = 0;

  constructor(bindings: Bindings, commandChars: number) {
    this.bindings = bindings;
    this.#allowance = BASE_ALLOWANCE + commandChars * MAX_REREADS;
  }

  /** Loops and nested scripts are read more than once. This keeps all the work in step with the command's length. */
  mayRead(chars: number): boolean {
    this.#allowance -= chars;
    if (this.parts.length > MAX_PARTS) {
      this.giveUp(`it has over ${MAX_PARTS} parts`);
      return false;
    }
    const isAffordable = this.#allowance >= 0 && this.depth <= MAX_DEPTH;
    if (!isAffordable) this.giveUp("it is nested too deeply");
    return isAffordable;
  }

  /** The files that these uses come to, from each directory that the shell may be in. */
  locate(uses: readonly FileUse[], directories: Directories): FileAccess[] {
    this.#fileCount += uses.length * directories.length;
    if (this.#fileCount > MAX_FILES) this.giveUp(`it names over ${MAX_FILES} files`);
    return (this.#fileCount > MAX_FILES ? [] : uses).flatMap(({ arg: { value, isGlob }, ...use }): FileAccess[] => {
      if (value === undefined) return [{ ...use, path: undefined }];
      if (!use.isRemoval && STREAMS.test(value)) return [];
      if (value.startsWith("/")) return [{ ...use, path: value, isGlob }];
      return directories.map((directory) => ({ ...use, path: directory && `${directory}/${value}`, isGlob }));
    });
  }

  giveUp(because: string): void {
    this.unclear ??= because;
  }

  /** For syntax that has an effect but runs no program. */
  addSyntax(text: string, part: Partial<CommandPart>): void {
    this.parts.push({ forms: [text], spellings: [], effect: "reads", files: [], ...part });
  }

  /** Forgets the value of one variable, or of all. */
  forget(name?: string): void {
    // Without these two, no word means what it seemed to.
    if (name === "PWD" || name === "IFS") return this.forget();
    if (name !== undefined && !this.bindings.has(name)) return;
    this.bindings = new Map([...this.bindings].filter(([key]) => name !== undefined && key !== name));
  }
}
