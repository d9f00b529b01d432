import { type Selection, selectedFiles } from "../git-files.js";
import { printedBy, searched } from "./git-output.js";
import { hasOption, lists, type OptionSpec, parseOptions } from "./options.js";
import {
  areKnown,
  type FileUse,
  HERE,
  onlyAs,
  type Program,
  type ReaderSpec,
  reader,
  readerUsage,
  reading,
  type Usage,
  unknownProgram,
} from "./usage.js";
import { type Arg, literal } from "./words.js";

const GLOBAL_OPTIONS: OptionSpec = {
  valued: "C c git-dir work-tree namespace config-env attr-source",
  refused: "c git-dir work-tree namespace config-env attr-source",
  flags: "P no-pager no-optional-locks version",
  stopsAtOperand: true,
};

/** Its operands are revisions and paths. `HEAD:file` names a path too. */
const history: Program = (args) => {
  const { effect, files } = reader({
    refused: "O output ext-diff textconv filters no-index show-signature help contents exclude-from ignore-revs-file",
    attached: "S G L U format pretty grep author",
  })(args);
  const inRevisions = files.flatMap(({ arg, isGuess }) => {
    const path = isGuess ? undefined : /^[^:]*:(?:\d:)?(.+)/s.exec(arg.value ?? "")?.[1];
    return path === undefined ? [] : literal(path);
  });
  return { effect, files: [...files, ...reading(inRevisions)] };
};

/** `git branch` and `git tag` create what an operand names, unless they are listing. */
function lister(flags: string): Program {
  return (args) => {
    const valued = "sort format contains no-contains merged no-merged points-at";
    const parsed = parseOptions(args, { flags: `l list color no-color ${flags}`, valued });
    const isListing = parsed.operands.length === 0 || hasOption(parsed, "l list");
    const isPlain = args.every(({ start }) => start === undefined);
    return { effect: parsed.isUnderstood && isListing && isPlain ? "reads" : "unknown", files: [] };
  };
}

const GREP: ReaderSpec = {
  valued: "e f A B C m max-depth max-count context after-context before-context threads",
  refused: "f O open-files-in-pager textconv no-index help",
  scriptOptions: "e f",
};
/** With only these, it searches what git tracks, and nothing else that lies in the folder. */
const TRACKED_ONLY =
  "n i w v l L c h H I a E F G P o p W q z line-number ignore-case word-regexp invert-match files-with-matches count " +
  "name-only extended-regexp fixed-strings perl-regexp only-matching show-function function-context heading break " +
  "color no-color full-name cached and or not all-match 0 1 2 3 4 5 6 7 8 9";

type GitUsage = Usage & { readonly printed?: Selection | undefined };

function grep(args: readonly Arg[]): GitUsage {
  const parsed = parseOptions(args, GREP);
  if (!parseOptions(args, { ...GREP, flags: TRACKED_ONLY }).isUnderstood) {
    return { ...readerUsage(parsed, args, { ...GREP, recursive: true }), printed: { kind: "all" } };
  }
  return { ...readerUsage(parsed, args, GREP), printed: searched(parsed, args) };
}

const HISTORY =
  "status diff log show blame shortlog describe rev-parse rev-list ls-files ls-tree cat-file merge-base " +
  "show-ref for-each-ref name-rev diff-tree count-objects check-ignore check-attr cherry show-branch";

const LOG_STYLE = String.raw`(-\d+|-n \d+|--oneline|--date=\w+)`;

const SUBCOMMANDS: ReadonlyMap<string, Program> = new Map(
  Object.entries({
    branch: lister("a r v i all remotes verbose show-current"),
    tag: lister("n"),
    remote: onlyAs(/^(-v|--verbose|show|get-url \w+)?$/),
    stash: onlyAs(new RegExp(String.raw`^(list( ${LOG_STYLE})*|show( -p| --stat)?( stash@\{\d+\})?)$`)),
    worktree: onlyAs(/^list( --porcelain| -v)?$/),
    submodule: onlyAs(/^(status( --recursive)?)?$/),
    reflog: onlyAs(new RegExp(String.raw`^(show( \w[\w/.-]*)?|${LOG_STYLE})?( ${LOG_STYLE})*$`)),
    "symbolic-ref": onlyAs(/^((--short|-q|--quiet) )*\w[\w/.-]*( --short)?$/),
    // Other keys can hold credentials.
    config: onlyAs(/^(--get )?(user\.(name|email)|remote\.\w+\.url|(core|init|pull|push)\.\w+|branch\.[\w/.-]+)$/),
  }),
);

/** The subcommand and its arguments, without git's own options. */
export function gitSubcommand(args: readonly Arg[]): readonly Arg[] {
  return parseOptions(args, GLOBAL_OPTIONS).operands;
}

export const git: Program = (args) => {
  const { options, operands, isUnderstood } = parseOptions(args, GLOBAL_OPTIONS);
  const [subcommand, ...rest] = operands;
  const name = subcommand?.text ?? "status";
  const { printed, ...usage } = usageOf(name, rest);
  const folder = options.reduce((from, { name, value }) => (name === "C" && value ? below(from, value) : from), HERE);
  const files = usage.files.map((file) => ({ ...file, arg: below(folder, file.arg) }));
  const isReading = isUnderstood && usage.effect === "reads" && areKnown(args);
  if (!isReading && !printed) return { effect: "unknown", files };
  // An option that is not understood may lead git to another repository.
  const listPrinted: FileUse["listPrinted"] =
    printed && (async (query) => (isUnderstood ? selectedFiles(printed, query) : undefined));
  const repository = reading([folder], { isRepository: true, listPrinted });
  return { effect: isReading ? "reads" : "unknown", files: [...files, ...repository] };
};

function usageOf(subcommand: string, args: readonly Arg[]): GitUsage {
  if (subcommand === "grep") return grep(args);
  const program = lists(HISTORY, subcommand) ? history : (SUBCOMMANDS.get(subcommand) ?? unknownProgram);
  return { ...program(args), printed: printedBy(subcommand, args) };
}

function below(folder: Arg, arg: Arg): Arg {
  if (folder === HERE || arg.value === undefined || arg.value.startsWith("/")) return arg;
  return { ...arg, value: folder.value === undefined || folder.isGlob ? undefined : `${folder.value}/${arg.value}` };
}
