import { lists } from "./options.js";
import { areKnown, HERE, type Program, reading, writing } from "./usage.js";
import { type Arg, unknown } from "./words.js";

const RUNS = "-exec -execdir -ok -okdir";
const WRITES = "-fprint -fprint0 -fprintf -fls";
const FLAGS = "( ) ! , -a -o -and -or -not -print -print0 -prune -quit -ls -empty -depth -xdev -readable -executable";
const VALUED =
  "-name -iname -path -ipath -wholename -regex -iregex -regextype -type -maxdepth -mindepth -size -perm -user " +
  "-group -mtime -mmin -atime -amin -ctime -cmin -newermt -printf";

export const find: Program = (args) => {
  const firstTest = args.findIndex(({ text }) => /^[-(!]/.test(text));
  const named = firstTest < 0 ? args : args.slice(0, firstTest);
  const roots = named.length > 0 ? named : [HERE];
  const files = reading([...roots, ...args.slice(named.length).filter(({ isGlob }) => isGlob)]);
  let isUnderstood = areKnown(args);
  let acts = false;
  const rest = args.slice(named.length).values();
  for (const { text } of rest) {
    if (text === "-delete") files.push(...writing(roots, { isTree: true }));
    acts ||= text === "-delete" || lists(RUNS, text) || lists(WRITES, text);
    const operand = lists(`${VALUED} ${WRITES} -newer`, text) ? rest.next().value : undefined;
    if (!operand) isUnderstood &&= lists(FLAGS, text);
    else if (text === "-newer") files.push(...reading([operand]));
    else if (lists(WRITES, text)) files.push(...writing([operand]));
  }
  return { effect: acts ? "runs_anything" : isUnderstood ? "reads" : "unknown", files };
};

/** The commands of each `-exec` and its like. */
export function commandsOfFind(args: readonly Arg[]): Arg[][] {
  const commands: Arg[][] = [];
  let open: Arg[] | undefined;
  for (const arg of args) {
    if (!open && lists(RUNS, arg.text)) {
      open = [];
      commands.push(open);
    } else if (arg.text === ";" || (arg.text === "+" && open?.at(-1)?.text === "{}")) open = undefined;
    else open?.push(arg.text.includes("{}") ? unknown(arg.text) : arg);
  }
  return commands;
}
