import { changer, copier, neverAccepted, remover } from "./file-changes.js";
import { find } from "./find.js";
import { git } from "./git.js";
import { lists, type OptionSpec, parseOptions } from "./options.js";
import { sed } from "./sed.js";
import {
  archiver,
  areKnown,
  onlyAs,
  type Program,
  printer,
  reader,
  reading,
  unknownProgram,
  writing,
} from "./usage.js";

const CONTEXT = "A B C m e f after-context before-context context max-count regexp file";

const grep = reader({
  valued: `${CONTEXT} d D include exclude exclude-dir exclude-from label binary-files directories devices group-separator`,
  // -R and -S follow links out of the tree.
  refused: "f R S d file exclude-from dereference-recursive directories",
  scriptOptions: "e f regexp file",
  recursive: "r R d recursive dereference-recursive directories",
});

const ripgrep = reader({
  valued:
    `${CONTEXT} g t T j M E r d glob iglob type type-not type-add type-clear threads max-columns max-depth maxdepth ` +
    "max-filesize encoding engine replace sort sortr color colors context-separator path-separator pre-glob generate " +
    "field-context-separator field-match-separator hyperlink-format dfa-size-limit regex-size-limit ignore-file",
  refused: "f L z file follow pre search-zip hostname-bin ignore-file",
  flags:
    "n N i s S l c w x v o F P U H I a q u 0 files files-with-matches files-without-match count count-matches hidden " +
    "no-ignore line-number no-line-number ignore-case smart-case case-sensitive word-regexp invert-match json stats " +
    "only-matching fixed-strings multiline pcre2 heading no-heading with-filename no-filename column vimgrep version " +
    "b p no-messages multiline-dotall type-list line-regexp text null trim pretty passthru byte-offset quiet crlf " +
    "no-ignore-vcs unrestricted max-columns-preview include-zero no-config glob-case-insensitive",
  scriptOptions: "e f regexp file files",
  recursive: true,
});

const awk = reader({
  valued: "F v",
  flags: "",
  scriptOptions: "",
  isHarmlessScript(script) {
    const fromPrint = script.includes("print") ? script.slice(script.indexOf("print")) : "";
    return !/system|getline|ENVIRON|ARGV|SYMTAB|extension|@|\\\n/.test(script) && !/[>|]/.test(fromPrint);
  },
});

const jqFilter = reader({
  valued: "indent",
  flags:
    "r c s n e S j a R M C raw-output raw-input join-output compact-output slurp null-input exit-status sort-keys tab version",
  scriptOptions: "",
  isHarmlessScript: (filter) => !/\b(env|ENV|import|include|modulemeta)\b/.test(filter),
});

/** `--arg` takes a name and a value, which are neither the filter nor files. */
const jq: Program = (args) => {
  const [option, name, value] = args.slice(args.findIndex(({ text }) => !/^-[a-zA-Z]+$/.test(text)));
  const isVariable =
    lists("--arg --argjson", option?.text ?? "") &&
    name &&
    value &&
    name.start === undefined &&
    value.start === undefined;
  return jqFilter(isVariable ? args.filter((arg) => arg !== option && arg !== name && arg !== value) : args);
};

const fd = reader({
  valued: "e t d E S extension type max-depth min-depth exclude size changed-within changed-before max-results color",
  flags: "H I u s i g F a p 0 1 hidden no-ignore unrestricted case-sensitive ignore-case glob fixed-strings full-path",
  scriptOptions: "",
  startsHere: true,
});

/** Given folders, it compares the files in them, through any links. */
const diff: Program = (args) => {
  const refused = "r l X recursive paginate exclude-from from-file to-file";
  const { effect, files } = reader({ valued: "U C x exclude", refused, recursive: true })(args);
  const contents = files.flatMap(({ arg, isTree }) =>
    isTree && arg.value ? ["*", ".*"].map((names) => ({ ...arg, value: `${arg.value}/${names}`, isGlob: true })) : [],
  );
  return { effect, files: [...files, ...reading(contents, { isGuess: true })] };
};

/** A program whose second operand is a file to write. */
function converter(spec: OptionSpec): Program {
  return (args) => {
    const { operands, isUnderstood } = parseOptions(args, spec);
    const isReading = isUnderstood && operands.length < 2 && args.every(({ start }) => start === undefined);
    const files = [...reading(operands.slice(0, 1)), ...writing(operands.slice(1))];
    return { effect: isReading ? "reads" : "unknown", files };
  };
}

/** For a program that does not read a run of short options as others do. */
function except(oddOption: RegExp, program: Program): Program {
  return (args) => (args.some(({ value = "" }) => oddOption.test(value)) ? unknownProgram : program)(args);
}

/** It takes its arguments from the file that `@name` names. */
const strings: Program = (args) => {
  const mayNameList = args.some(({ value, isGlob }) => isGlob || value?.startsWith("@"));
  return (mayNameList ? unknownProgram : reader({ valued: "n t", flags: "a" }))(args);
};

/** `-v` makes it set a variable, and so does `%n`. */
const printf: Program = (args) => {
  const format = args[0]?.start === undefined ? args[0]?.value : undefined;
  return format === undefined || /^-|%[^a-zA-Z%]{0,9}[hjlLtz]*n/.test(format) ? unknownProgram(args) : printer(args);
};

const test: Program = (args) => {
  const isHarmless = areKnown(args) && !args.some(({ value }) => value === "-v" || value === "-R");
  const followsFileTest = (at: number): boolean => /^-([a-hkprsuwxGLNOS]|nt|ot|ef)$/.test(args[at - 1]?.text ?? "");
  const files = args.filter(({ isGlob }, at) => isGlob || followsFileTest(at));
  return { effect: isHarmless ? "reads" : "unknown", files: reading(files) };
};

/** Names that share a line behave alike. */
const TABLE: Readonly<Record<string, Program>> = {
  "echo pwd true false : whoami id uname nproc basename dirname seq sleep tr exit break continue": printer,
  "which type": onlyAs(/^[\w .+-]*$/),
  command: onlyAs(/^-[vV] [\w .+-]*$/),
  date: onlyAs(/^(-u ?)?(-I\w*|-R|\+[\w%:./-]*( %[\w%:./-]*)*)?$/),
  "hostname uptime arch groups tty locale lscpu sw_vers cal": onlyAs(/^$/),
  free: reader({ flags: "h b k m g t" }),
  base64: reader({ valued: "w", flags: "d decode" }),
  hexdump: reader({ valued: "n s", flags: "C c b d x v" }),
  "fold fmt": reader({ valued: "w", flags: "s" }),
  "node npm ruby perl php": onlyAs(/^(-v|--version)$/),
  "python python3": onlyAs(/^(-V|--version)$/),
  df: reader({ flags: "h k T i" }),
  "zip rsync scp": archiver,
  tar: (args) => (/^(-?[a-zA-Z]*c|--create)/.test(args[0]?.text ?? "") ? archiver : unknownProgram)(args),
  set: onlyAs(/^(-[eu]+|-[eu]*o pipefail)( -[eu]+| -o pipefail)*$/),
  // Not cargo, rustc, go, yarn or pnpm: a project's files can choose the program that answers.
  "gcc g++ clang make cmake docker curl psql sqlite3": onlyAs(/^--version$/),
  "java javac": onlyAs(/^--?version$/),
  "cat tac nl rev paste join comm cmp od stat readlink realpath": reader(),
  "head tail": reader({ valued: "n c lines bytes" }),
  cut: reader({ valued: "d f c b delimiter fields characters bytes output-delimiter" }),
  column: reader({ valued: "s c" }),
  "md5sum sha1sum sha256sum sha512sum shasum b2sum cksum": reader({ refused: "c check" }),
  wc: reader({ refused: "files0-from" }),
  ls: reader({ refused: "L dereference", startsHere: true }),
  du: reader({ valued: "d", refused: "L X dereference files0-from exclude-from", startsHere: true }),
  tree: except(
    /^-\w*[LIP][a-zA-Z]/,
    reader({
      valued: "L I P filelimit charset sort",
      flags: "a d f i h s p t r D F C J du dirsfirst gitignore noreport prune",
      startsHere: true,
    }),
  ),
  file: reader({ flags: "b i h s L mime mime-type mime-encoding brief" }),
  diff,
  sort: reader({
    valued: "k t o key field-separator output",
    refused: "o T output temporary-directory compress-program files0-from random-source",
    outputs: "o output",
  }),
  "grep egrep fgrep": grep,
  rg: ripgrep,
  "test [": test,
  awk,
  jq,
  uniq: converter({ valued: "f s w" }),
  xxd: except(/^-[a-z]{2}/, converter({ valued: "l s c g", flags: "p b u i" })),
  strings,
  fd,
  printf,
  sed,
  find,
  git,
  mkdir: changer({ flags: "p v parents verbose" }),
  touch: changer({ flags: "a c m" }),
  rm: remover("r R f d v recursive force dir verbose"),
  rmdir: remover("v verbose"),
  cp: copier("r R a f n p v recursive force verbose", "read"),
  mv: copier("f n v force verbose", "write"),
  ln: neverAccepted(copier("", "read")),
  "tee truncate unlink shred chmod chown": neverAccepted(changer({})),
};

const PROGRAMS: ReadonlyMap<string, Program> = new Map(
  Object.entries(TABLE).flatMap(([names, program]) => names.split(" ").map((name) => [name, program] as const)),
);

export function programNamed(name: string): Program {
  return PROGRAMS.get(name) ?? unknownProgram;
}
