import { hasOption, parseOptions } from "./options.js";
import { type Program, type ReaderSpec, readerUsage } from "./usage.js";

/** Versions of sed disagree about a delimiter inside brackets, so none may be there. */
const pattern = (end: string): string => String.raw`(?:\\.|\[(?!\^\])(?:\[:\w+:\]|[^\][\n${end}])+\]|[^\\[\n${end}])*`;
const substitution = (end: string): string =>
  String.raw`s[${end}]${pattern(end)}[${end}](?:\\.|[^\\\n${end}])*[${end}][gipI\d]*`;

const ADDRESS = String.raw`(?:\d+(?:~\d+)?|\$|/${pattern("/")}/)`;
const ACTION = ["[pdq=]", ...["/", "|", "#"].map(substitution)].join("|");
const BLOCK = String.raw`\{ ?(?:${ACTION})(?:; ?(?:${ACTION}))*;? ?\}`;
const COMMAND = String.raw`(?:${ADDRESS}(?:,\+?${ADDRESS})?!? ?)?(?:${ACTION}|${BLOCK})`;
/** Printing, deleting and substituting. Other commands can read, write and run things. */
const HARMLESS_SCRIPT = new RegExp(`^${COMMAND}(?:; ?${COMMAND})*;?$`);

const SPEC: ReaderSpec = {
  flags: "n E r s u z quiet silent regexp-extended",
  valued: "e f expression file",
  attached: "i in-place",
  refused: "f file",
  scriptOptions: "e f expression file",
  isHarmlessScript: (script) => HARMLESS_SCRIPT.test(script),
};

export const sed: Program = (args) => {
  const parsed = parseOptions(args, SPEC);
  const usage = readerUsage(parsed, args, SPEC);
  if (!hasOption(parsed, SPEC.attached)) return usage;
  // The suffix of a backup can hold a path.
  const hasOddBackup = parsed.options.some(({ name, value }) => name[0] === "i" && /[/*]/.test(value?.text ?? ""));
  return {
    effect: usage.effect === "reads" && !hasOddBackup ? "edits" : "unknown",
    files: usage.files.map((file) => (file.isGuess ? file : { ...file, kind: "write" })),
  };
};
