import { matchesPieces } from "@halyard/tools";
import type { Rule } from "./rule.js";

interface Pattern {
  readonly rule: Rule;
  readonly pieces: readonly string[];
  /** The text before its first wildcard. */
  readonly head: string;
  /** Whether its final ` *` may stand for no arguments at all. */
  readonly matchesBare: boolean;
}

const firstWord = (text: string): string => text.split(" ", 1)[0] ?? "";

/** Rules over text that is a name followed by arguments. They are indexed by that name. */
export class CommandRules {
  readonly #isStrict: boolean;
  readonly #byName = new Map<string, Pattern[]>();
  /** Those whose first word has a wildcard in it. */
  readonly #loose: Pattern[] = [];
  /** Those that span several commands, as `curl * | sh` does. */
  readonly #compound: Pattern[] = [];

  /** Deny and ask rules are `isStrict`: where a match is in doubt, they match. */
  constructor(isStrict: boolean) {
    this.#isStrict = isStrict;
  }

  get isEmpty(): boolean {
    return this.#byName.size === 0 && this.#loose.length === 0;
  }

  add(rule: Rule): void {
    const written = (rule.specifier ?? "").replace(/ ?:\*$/, " *");
    const text = /["'\n]/.test(written) ? written : written.replace(/\s+/g, " ");
    const pieces = text.split("*");
    const [head = ""] = pieces;
    const pattern = { rule, pieces, head, matchesBare: text.endsWith(" *") && (this.#isStrict || pieces.length === 2) };
    const name = firstWord(text);
    if (name.includes("*")) this.#loose.push(pattern);
    else
      this.#byName
        .set(name, this.#byName.get(name) ?? [])
        .get(name)
        ?.push(pattern);
    if (/[|;&]/.test(text)) this.#compound.push(pattern);
  }

  find(text: string): Rule | undefined {
    return firstMatch(this.#byName.get(firstWord(text)) ?? [], text) ?? firstMatch(this.#loose, text);
  }

  findExact(text: string): Rule | undefined {
    return this.#byName.get(firstWord(text))?.find(({ pieces, head }) => pieces.length === 1 && head === text)?.rule;
  }

  findCompound(commandLine: string): Rule | undefined {
    return firstMatch(this.#compound, commandLine);
  }

  /** A rule that could match a command of which only the start is known. */
  findPossible(start: string): Rule | undefined {
    const couldMatch = ({ head, pieces }: Pattern): boolean =>
      `${head} `.startsWith(start) || (pieces.length > 1 && start.startsWith(head));
    return (this.#byName.get(firstWord(start))?.find(couldMatch) ?? this.#loose.find(couldMatch))?.rule;
  }
}

function firstMatch(patterns: readonly Pattern[], text: string): Rule | undefined {
  const withSpace = `${text} `;
  return patterns.find(
    ({ pieces, head, matchesBare }) =>
      withSpace.startsWith(head) && (matchesPieces(pieces, text) || (matchesBare && matchesPieces(pieces, withSpace))),
  )?.rule;
}
