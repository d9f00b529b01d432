import type { Selection } from "../git-files.js";
import { hasOption, lists, type OptionSpec, type ParsedOptions, parseOptions } from "./options.js";
import { areKnown } from "./usage.js";
import type { Arg } from "./words.js";

// Git keeps copies of files, so it can print one that a command does not name and the disk does not hold.

/** These print content, or tell something of it. So may any option that is not listed here. */
const CONTENT = "p u patch patch-with-stat U unified word-diff color-words W function-context c cc m check S G";
/** These take the place of the patch that `diff` and `show` print. */
const SUMMARY = "stat numstat shortstat dirstat compact-summary summary name-only name-status raw s no-patch quiet";
const STYLE =
  "oneline format pretty date decorate no-decorate abbrev abbrev-commit color no-color reverse z w b R M minimal " +
  "patience histogram ignore-all-space ignore-space-change ignore-blank-lines find-renames no-renames no-ext-diff " +
  "no-prefix exit-code relative-date left-right parents";
/** These leave out commits or change their order, so a count no longer says which are shown. */
const FILTERS = "author committer grep since after until before skip S G diff-filter";
const FILTER_FLAGS = "i merges no-merges first-parent graph topo-order date-order";
const SCOPES = "all cached staged";
/** These print no content, but bring in files or commits in ways of their own. */
const WIDENING = "follow C find-copies full-history branches tags remotes g walk-reflogs merge-base r no-commit-id";

const DIFF_OPTIONS: OptionSpec = {
  flags: `${CONTENT} ${SUMMARY} ${STYLE} ${FILTER_FLAGS} ${SCOPES} ${WIDENING} 0 1 2 3 4 5 6 7 8 9`,
  valued: `n max-count ${FILTERS}`,
  attached: "U M C",
};

const ALL: Selection = { kind: "all" };

/** The files whose content a subcommand other than `grep` may print. `undefined` if it prints none but those it names. */
export function printedBy(subcommand: string, args: readonly Arg[]): Selection | undefined {
  const words = args.map(({ value, text }) => value ?? text);
  switch (subcommand) {
    case "status":
      return words.some((word) => /^(-\w*v|--v)/.test(word)) ? ALL : undefined;
    case "stash":
      return words[0] === "show" && words[1] !== "--stat" ? ALL : undefined;
    case "cat-file":
      if (words.length === 2 && lists("-t -s -e", words[0] ?? "")) return undefined;
      return (words.length === 2 && lists("-p blob", words[0] ?? "") && named(args.slice(1))) || ALL;
    default:
      return lists("diff show log diff-tree", subcommand) ? patched(subcommand, args) : undefined;
  }
}

/** The files that `git grep` searches. */
export function searched(parsed: ParsedOptions, args: readonly Arg[]): Selection {
  if (!areKnown(args) || parsed.options.some(({ value }) => value?.value === "--")) return ALL;
  const afterPattern = parsed.operands.slice(hasOption(parsed, "e") ? 0 : 1);
  return { kind: "ls-files", options: [], ...aroundDashes(afterPattern, args) };
}

function patched(subcommand: string, args: readonly Arg[]): Selection | undefined {
  const parsed = parseOptions(args, DIFF_OPTIONS);
  const { options, operands, isUnderstood } = parsed;
  if (!isUnderstood || !areKnown(args)) return ALL;
  // `show` prints a blob whatever its options are, so only git can tell that a summary is all.
  const isSummary = lists("log diff-tree", subcommand) || hasOption(parsed, SUMMARY);
  if (isSummary && !hasOption(parsed, CONTENT)) {
    return subcommand === "show" ? (named(operands) ?? selection("log", ["--max-count=0"], parsed, args)) : undefined;
  }
  if (subcommand === "diff-tree" || hasOption(parsed, WIDENING)) return ALL;
  const scopes = options.flatMap(({ name }) => (lists(SCOPES, name) ? `--${name}` : []));
  if (subcommand === "diff") return selection("diff", scopes, parsed, args);
  const counts = countsIn(parsed, args);
  const isCounted = counts.length === 1 && !hasOption(parsed, `${FILTERS} ${FILTER_FLAGS}`);
  if (subcommand === "log") return selection("log", isCounted ? [...scopes, ...counts] : scopes, parsed, args);
  // A count makes `show` walk back as `log` does.
  return named(operands) ?? selection("log", counts.length > 0 ? scopes : [...scopes, "--no-walk"], parsed, args);
}

function selection(
  kind: "diff" | "log",
  options: string[],
  { operands }: ParsedOptions,
  args: readonly Arg[],
): Selection {
  return { kind, options, ...aroundDashes(operands, args) };
}

function countsIn({ options }: ParsedOptions, args: readonly Arg[]): string[] {
  return [
    ...options.flatMap(({ name, value }) => (lists("n max-count", name) ? `--max-count=${value?.value}` : [])),
    ...args.flatMap(({ value = "" }) => (/^-\d+$/.test(value) ? value : [])),
  ];
}

function aroundDashes(operands: readonly Arg[], args: readonly Arg[]): { operands: string[]; paths: string[] } {
  const dashes = args.findIndex(({ value }) => value === "--");
  const afterDashes = new Set(dashes < 0 ? [] : args.slice(dashes + 1));
  const valuesOf = (arePaths: boolean): string[] =>
    operands.flatMap((arg) => (afterDashes.has(arg) === arePaths ? (arg.value ?? []) : []));
  return { operands: valuesOf(false), paths: valuesOf(true) };
}

/** For operands that all have the form `revision:path`. */
function named(operands: readonly Arg[]): Selection | undefined {
  const files = operands.flatMap(({ value = "", isGlob }) => {
    const [, revision, path] = /^(\w[\w./~^-]*):([^:]+)$/.exec(value) ?? [];
    return revision && path && !isGlob && !/\.\.(?!\/)/.test(value) ? { revision, path } : [];
  });
  return files.length > 0 && files.length === operands.length ? { kind: "named", files } : undefined;
}
