import { homedir } from "node:os";
import {
  beforeRun,
  type ConfigLayer,
  configOf,
  type Extension,
  on,
  promptSections,
  type RunScope,
} from "@halyard/core";
import { matchesWildcard, type StandingRules } from "@halyard/tools";
import { analyzeCommand } from "../shell-analysis/index.js";
import type { Backend } from "./backend.js";
import { coversHost, domainsOf } from "./domains.js";
import { openEnclosure } from "./enclosure.js";
import { findBackend } from "./find-backend.js";
import { type CommandRequest, type Placement, placeCommand } from "./point.js";
import { strongest, union } from "./settings.js";

export interface SandboxParams {
  /** Files and folders that stay read-only at the top of every writable folder, such as ".claude". */
  readonly protectedNames: readonly string[];
  /** From `standingRules()` in `halyard/permissions`. */
  readonly rules: StandingRules;
}

const GUIDANCE =
  "Bash commands run in a sandbox. They can write only in the working directories and in $TMPDIR, " +
  "some files are hidden or read-only, and only allowed domains can be reached. " +
  "If a command needs another domain, name it in allowed_domains, and the user will be asked.";
const WAY_OUT = " If the sandbox itself makes a needed command fail, repeat it with dangerouslyDisableSandbox.";

/** Confines shell commands while a config layer has `sandbox.enabled`. */
export function sandbox({ protectedNames, rules }: SandboxParams): Extension {
  let found: Backend | undefined;
  const backendFor = async (run: RunScope): Promise<Backend> => (found ??= await findBackend(run.env, run.view.cwd));

  function place({ command, wantsOut, domains: asked = [] }: CommandRequest, run: RunScope): Placement | undefined {
    const layers = configOf(run);
    if (!isEnabled(layers)) return undefined;
    if (isExcluded(command, union(layers, "excludedCommands"), run)) return { kind: "outside" };
    if (wantsOut) {
      const problem = "The settings let no command leave the sandbox. Run it without dangerouslyDisableSandbox.";
      return mayLeave(layers) ? { kind: "outside" } : { kind: "refused", problem };
    }
    const { allowed, denied } = domainsOf(layers, rules.hosts(run));
    const barred = asked.find((domain) => denied.some((pattern) => coversHost(pattern, domain)));
    if (barred) return { kind: "refused", problem: `The settings deny the domain ${barred}.` };
    const newDomains = asked.filter((domain) => !allowed.some((pattern) => coversHost(pattern, domain)));
    const domains = { allowed: [...allowed, ...newDomains], denied };
    return {
      kind: "inside",
      newDomains,
      needsNoPrompt: newDomains.length === 0 && (strongest(layers, "autoAllowBashIfSandboxed", "flag") ?? true),
      open: async () => openEnclosure({ backend: await backendFor(run), layers, domains, protectedNames, rules }, run),
    };
  }

  function guidance(run: RunScope): string | undefined {
    const layers = configOf(run);
    return isEnabled(layers) ? GUIDANCE + (mayLeave(layers) ? WAY_OUT : "") : undefined;
  }

  return {
    name: "sandbox",
    handlers: [
      // Before anything is spent.
      on(beforeRun, async (_, run) => void (isEnabled(configOf(run)) && (await backendFor(run)))),
      on(promptSections, () => [{ name: "sandbox", placement: "dynamic", refresh: "run", render: guidance }]),
      on(placeCommand, place),
    ],
  };
}

function isEnabled(layers: readonly ConfigLayer[]): boolean {
  return strongest(layers, "enabled", "flag") ?? false;
}

function mayLeave(layers: readonly ConfigLayer[]): boolean {
  return strongest(layers, "allowUnsandboxedCommands", "flag") ?? true;
}

/** Every part must be excluded, or `docker ps; anything` would be a way out. */
function isExcluded(command: string, patterns: readonly string[], run: RunScope): boolean {
  if (patterns.length === 0) return false;
  const { parts, unclear } = analyzeCommand(command, { directory: run.view.cwd, home: run.env.HOME ?? homedir() });
  const isListed = (form: string): boolean => patterns.some((pattern) => coversCommand(pattern, form));
  return unclear === undefined && parts.length > 0 && parts.every(({ forms }) => forms.some(isListed));
}

/** `docker`, `docker *` and `docker:*` all mean the program with any arguments. */
function coversCommand(pattern: string, form: string): boolean {
  return matchesWildcard(`${pattern.trim().replace(/[ :]\*$/, "")} *`, `${form} `);
}
