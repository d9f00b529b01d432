import type { AnalyzeCommand, CommandAnalysis } from "@halyard/tools";
import { anyway, type Directories, Findings } from "./findings.js";
import { Walker } from "./walker.js";
import { literal } from "./words.js";

/** Nobody who wrote a wildcard had a longer command in mind. Denies are still matched against all of it. */
const MAX_PREAPPROVED_CHARS = 10_000;
/** More than the system takes as one argument. */
const MAX_COMMAND_CHARS = 128 * 1024;

export const analyzeCommand: AnalyzeCommand = (command, { directory, home }) => {
  const findings = new Findings(new Map([["HOME", literal(home)]]), command.length);
  let ends: Directories = [undefined];
  try {
    if (command.length > MAX_COMMAND_CHARS) findings.giveUp(`it is over ${MAX_COMMAND_CHARS} characters long`);
    else ends = anyway(new Walker(findings).read(command, [directory]));
  } catch (error) {
    // A long enough expression is deeper than the stack.
    if (!(error instanceof RangeError)) throw error;
    findings.giveUp("it is nested too deeply");
  }
  if (findings.hasVariableArithmetic && findings.hasTextVariable)
    findings.giveUp("arithmetic on text can run a command");
  if (command.length > MAX_PREAPPROVED_CHARS) {
    findings.addSyntax(`a command of over ${MAX_PREAPPROVED_CHARS} characters`, { effect: "runs_anything" });
  }
  return { parts: findings.parts, unclear: findings.unclear, movesShell: ends.some((end) => end !== directory) };
};

/** What a command does is the same everywhere. Only the names of its files differ. */
const ANYWHERE = { directory: "/\0directory", home: "/\0home" };

function onlyReads({ parts, unclear }: CommandAnalysis): boolean {
  return (
    !unclear && parts.every(({ effect, files }) => effect === "reads" && files.every(({ kind }) => kind === "read"))
  );
}

/** Whether the command is known to change nothing. What it reads may still need approval. */
export function isReadOnlyCommand(command: string): boolean {
  return command.length <= MAX_PREAPPROVED_CHARS && onlyReads(analyzeCommand(command, ANYWHERE));
}

/** Whether it is read-only and leaves the shell where it was, so that others may run beside it. */
export function isConcurrentCommand(command: string): boolean {
  if (command.length > MAX_PREAPPROVED_CHARS) return false;
  const analysis = analyzeCommand(command, ANYWHERE);
  return onlyReads(analysis) && !analysis.movesShell;
}
