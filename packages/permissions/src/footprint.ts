import { dirname, isAbsolute, resolve, sep } from "node:path";
import type { AnalyzeCommand, CommandAnalysis, CommandPart, FileAccess, Touches } from "@halyard/tools";
import { type Allowance, entryAt, expandGlob, newAllowance, realPath } from "./disk.js";
import type { Places } from "./places.js";

/** A file that a call would reach. */
export interface Target {
  readonly access: FileAccess;
  /** Its path as given and, if that differs, with links resolved. Empty if it is not known. */
  readonly paths: readonly string[];
}

export interface Step {
  readonly part: CommandPart;
  readonly targets: readonly Target[];
}

export interface CommandLine {
  readonly text: string;
  readonly unclear: string | undefined;
  readonly steps: readonly Step[];
}

/** All that a call would act on, with commands analysed, globs expanded and links resolved. */
export interface Footprint {
  readonly commandLines: readonly CommandLine[];
  /** The files that the tool itself declared. */
  readonly declared: readonly Target[];
  /** Those and the files of its commands. */
  readonly targets: readonly Target[];
  /** Whether its files are on this machine, where folders can be listed. */
  readonly isLocal: boolean;
  readonly allowance: Allowance;
}

interface Disk {
  readonly remote: Touches["realPath"];
  readonly allowance: Allowance;
}

/** The system's own limit. */
const MAX_PATH_CHARS = 4096;
/** Rules are matched against every folder on the way, and each `**` in one tries every depth. */
const MAX_PATH_DEPTH = 100;

export type LoadAnalysis = () => Promise<AnalyzeCommand>;

export async function footprintOf(
  touches: Touches,
  cwd: string,
  places: Places,
  load: LoadAnalysis,
): Promise<Footprint> {
  const { reads = [], writes = [], commands = [], realPath: remote } = touches;
  const disk = { remote, allowance: newAllowance() };
  const declared: Target[] = [];
  for (const [kind, paths] of [
    ["read", reads],
    ["write", writes],
  ] as const) {
    for (const given of paths) {
      // A `..` stays in, since after a link it does not undo the step before it.
      const path = isAbsolute(given) ? given : given.startsWith("~") ? places.absolute(given, cwd) : cwd + sep + given;
      declared.push(...(await targetsOf({ kind, path }, disk)));
    }
  }
  const commandLines: CommandLine[] = [];
  for (const text of commands) {
    const analysis = (await load())(text, { directory: resolve(cwd, touches.directory ?? "."), home: places.home });
    commandLines.push({ text: text.trim(), unclear: analysis.unclear, steps: await stepsOf(analysis, disk) });
  }
  const reached = commandLines.flatMap(({ steps }) => steps.flatMap(({ targets }) => targets));
  return { commandLines, declared, targets: [...declared, ...reached], isLocal: !remote, allowance: disk.allowance };
}

async function stepsOf({ parts }: CommandAnalysis, disk: Disk): Promise<Step[]> {
  const steps: Step[] = [];
  // A folder that an earlier part moves or copies brings its links along, and the disk does not show them there yet.
  const rearranged = new Set<string>();
  const isRearranged = (path: string): boolean =>
    rearranged.size > 0 && (rearranged.has(path) || (dirname(path) !== path && isRearranged(dirname(path))));
  for (const part of parts) {
    const targets: Target[] = [];
    for (const access of part.files) {
      for (const target of await targetsOf(access, disk)) {
        targets.push(target);
        if (!access.isGuess && target.paths.some(isRearranged)) targets.push({ access, paths: [] });
      }
    }
    const written = targets.flatMap(({ access, paths }) => (access.kind === "write" && !access.isRemoval ? paths : []));
    const isFolder = (path: string): boolean => !!disk.remote || isRearranged(path) || !!entryAt(path)?.isDirectory();
    if (written.length > 0 && targets.some(({ access, paths }) => access.isTree && paths.some(isFolder))) {
      for (const path of written) rearranged.add(path);
    }
    steps.push({ part, targets });
  }
  return steps;
}

async function targetsOf(access: FileAccess, disk: Disk): Promise<Target[]> {
  const { isGlob, isGuess } = access;
  const { remote, allowance } = disk;
  const path = access.path && access.path.length <= MAX_PATH_CHARS ? access.path : undefined;
  const matches = path === undefined || (isGlob && remote) ? undefined : isGlob ? expandGlob(path, allowance) : [];
  if (path === undefined || !matches) return isGuess && !isGlob ? [] : [{ access, paths: [] }];
  const targets: Target[] = [];
  // A pattern that matches nothing is passed on as it is.
  for (const given of matches.length > 0 ? matches : [path]) {
    if (isGuess && !remote && !entryAt(given)) continue;
    allowance.entries -= given.split(sep).length;
    if (allowance.entries < 0) return [...targets, { access, paths: [] }];
    const real = remote ? await remote(given) : realPath(given);
    const normal = resolve(given);
    const paths = real === normal ? [real] : [normal, real];
    targets.push({ access, paths: paths.some((one) => one.split(sep).length > MAX_PATH_DEPTH + 1) ? [] : paths });
  }
  return targets;
}
