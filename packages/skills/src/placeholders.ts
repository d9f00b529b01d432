/** What a placeholder stands for. */
export interface Filling {
  readonly text: string;
  /** `text` as the separate words that it is on a command line. */
  readonly words: readonly string[];
  /** From a user or the model, as against the host. */
  readonly isArgument: boolean;
}

export interface Bindings {
  readonly args: string;
  readonly argumentNames: readonly string[];
  readonly variables: Readonly<Record<string, string>>;
}

const PLACEHOLDER = /(\\?)\$(?:\{(\w+)\}|ARGUMENTS\[(\d+)\]|(\d+)(?!\w)|([A-Za-z_]\w*))/g;
const WORD = /(?:"(?:\\.|[^"\\])*"|(?<![\p{L}\p{N}])'[^']*'|\\[\s"']|\S)+/gsu;
const QUOTED = /"((?:\\.|[^"\\])*)"|(?<![\p{L}\p{N}])'([^']*)'|\\([\s"'])/gsu;

/** Splits as a shell would, and expands nothing. An apostrophe in a word and a backslash in a path are kept. */
function splitArguments(args: string): string[] {
  const unquote = (_all: string, double?: string, single?: string, escaped?: string): string =>
    double?.replace(/\\(["\\])/g, "$1") ?? single ?? escaped ?? "";
  return (args.match(WORD) ?? []).map((word) => word.replace(QUOTED, unquote));
}

/** Fills in the placeholders of one invocation. What is filled in is never scanned again. */
export class Placeholders {
  hasUsedArguments = false;
  readonly #bindings: Bindings;
  readonly #words: readonly string[];

  constructor(bindings: Bindings) {
    this.#bindings = bindings;
    this.#words = splitArguments(bindings.args);
  }

  /** `write` is given the text so far, for places where it matters what surrounds a value. */
  fill(template: string, write: (filling: Filling, before: string) => string = ({ text }) => text): string {
    let filled = "";
    let position = 0;
    for (const match of template.matchAll(PLACEHOLDER)) {
      const [whole, backslash, variable, index, shortIndex, name] = match;
      const filling = this.#fillingOf(variable, index ?? shortIndex, name);
      filled += template.slice(position, match.index);
      position = match.index + whole.length;
      if (backslash || !filling) {
        filled += backslash && (filling || shortIndex) ? whole.slice(1) : whole;
      } else {
        this.hasUsedArguments ||= filling.isArgument;
        filled += write(filling, filled);
      }
    }
    return filled + template.slice(position);
  }

  #fillingOf(variable: string | undefined, index: string | undefined, name: string | undefined): Filling | undefined {
    const { args, argumentNames, variables } = this.#bindings;
    const single = (text: string | undefined, isArgument: boolean): Filling | undefined =>
      text === undefined ? undefined : { text, words: [text], isArgument };
    if ((name ?? variable) === "ARGUMENTS") return { text: args, words: this.#words, isArgument: true };
    if (variable !== undefined)
      return Object.hasOwn(variables, variable) ? single(variables[variable], false) : undefined;
    if (index !== undefined) return single(this.#words[Number(index)], true);
    const position = argumentNames.indexOf(name ?? "");
    return position === -1 ? undefined : single(this.#words[position] ?? "", true);
  }
}
