import { lists } from "./options.js";

const HARMLESS =
  "CI NODE_ENV LANG LANGUAGE LC_ALL LC_COLLATE LC_CTYPE LC_MESSAGES LC_TIME TZ TERM COLUMNS NO_COLOR FORCE_COLOR " +
  "CLICOLOR DEBUG RUST_LOG RUST_BACKTRACE PYTHONUNBUFFERED PYTHONDONTWRITEBYTECODE GOOS GOARCH CGO_ENABLED";

/** Whether setting it for a program leaves that program doing what a rule meant to allow. */
export function isHarmlessToExport(name: string): boolean {
  return lists(HARMLESS, name);
}

/** A plain assignment reaches programs only if the name is exported already, which few lower-case ones are. */
export function isHarmlessToSet(name: string): boolean {
  return isHarmlessToExport(name) || (/^[a-z][a-z\d_]*$/.test(name) && !/_proxy$|^(npm|p?npm_config|yarn)_/.test(name));
}

/** The shell runs what these hold. */
export function holdsCode(name: string): boolean {
  return lists("PS4 BASH_ENV PROMPT_COMMAND BASH_ALIASES BASH_CMDS", name) || name.startsWith("BASH_FUNC_");
}

/** Parameters whose value says nothing of the environment. */
export function isShellFact(name: string): boolean {
  return lists("? $ # ! PWD RANDOM SECONDS LINENO PIPESTATUS", name);
}

/** Builtins that take the names of variables, and evaluate any subscript in them. */
export function setsVariables(program: string): boolean {
  return lists("read declare typeset local export readonly unset let mapfile readarray getopts wait", program);
}

/** Builtins after which a word may no longer mean the program of that name. */
export function redefinesPrograms(program: string): boolean {
  return lists("alias hash enable bind complete compgen fc", program);
}
