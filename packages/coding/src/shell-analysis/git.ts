import { hasOption, lists, type OptionSpec, parseOptions } from "./options.js";
import { areKnown, HERE, onlyAs, type Program, reader, reading, unknownProgram } from "./usage.js";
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

const HISTORY =
  "status diff log show blame shortlog describe rev-parse rev-list ls-files ls-tree cat-file merge-base " +
  "show-ref for-each-ref name-rev diff-tree count-objects check-ignore";

const SUBCOMMANDS: ReadonlyMap<string, Program> = new Map(
  Object.entries({
    branch: lister("a r v all remotes verbose show-current"),
    tag: lister("n"),
    remote: onlyAs(/^(-v|--verbose|get-url \w+)?$/),
    stash: onlyAs(/^(list|show( -p| --stat)?( stash@\{\d+\})?)$/),
    worktree: onlyAs(/^list$/),
    reflog: onlyAs(/^(show)? ?(-\d+|-n \d+)?$/),
    config: onlyAs(/^(--get )?(user\.(name|email)|remote\.\w+\.url)$/),
    grep: reader({
      valued: "e f A B C m max-depth max-count context after-context before-context threads",
      refused: "f O open-files-in-pager textconv no-index help",
      scriptOptions: "e f",
      recursive: true,
    }),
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
  const usage = (lists(HISTORY, name) ? history : (SUBCOMMANDS.get(name) ?? unknownProgram))(rest);
  const folder = options.reduce((from, { name, value }) => (name === "C" && value ? below(from, value) : from), HERE);
  const files = usage.files.map((file) => ({ ...file, arg: below(folder, file.arg) }));
  if (!isUnderstood || usage.effect !== "reads" || !areKnown(args)) return { effect: "unknown", files };
  return { effect: "reads", files: [...files, ...reading([folder], { isRepository: true })] };
};

function below(folder: Arg, arg: Arg): Arg {
  if (folder === HERE || arg.value === undefined || arg.value.startsWith("/")) return arg;
  return { ...arg, value: folder.value === undefined || folder.isGlob ? undefined : `${folder.value}/${arg.value}` };
}
