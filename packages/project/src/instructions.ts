import { realpathSync } from "node:fs";
import { basename, dirname, extname, join, resolve, sep } from "node:path";
import picomatch from "picomatch";
import { firstLine, pathsIn } from "./definitions.js";
import { Fields } from "./fields.js";
import { type Files, MEBIBYTE } from "./files.js";
import { textsIn } from "./json-file.js";
import { scanMarkdown } from "./markdown.js";
import { ancestry } from "./paths.js";
import type { Instruction, Origin, Project, ProjectRequest } from "./project.js";
import { claudeFolderIn } from "./roots.js";
import { projectOrigin } from "./trust.js";

const MAX_FILE_BYTES = 4 * MEBIBYTE;
const MAX_IMPORT_HOPS = 4;
const MAX_IMPORTS_PER_FILE = 1000;
const CLAUDE_MD = "CLAUDE.md";
const AGENTS_MD = "AGENTS.md";
const LOCAL_MD = "CLAUDE.local.md";

type Context = ProjectRequest & Pick<Project, "settings">;
type Placement = Pick<Instruction, "base" | "paths" | "importedBy">;

/** The files that a session starts with, most general first, and the rules that wait for a path. */
export function readInstructions(files: Files, context: Context): Pick<Project, "instructions" | "instructionNames"> {
  const { cwd, roots, sources, settings } = context;
  const reader = new InstructionReader(files, context);
  const isManagedOnly = settings.instructionFiles === "managed-only";
  for (const source of isManagedOnly ? (["managed"] as const) : (["managed", "user"] as const)) {
    if (!sources.includes(source)) continue;
    reader.add(join(roots[source], CLAUDE_MD), { source, isTrusted: true }, { base: cwd });
    reader.addRules(join(roots[source], "rules"), { source, isTrusted: true }, cwd);
  }
  const isWanted = !isManagedOnly && (sources.includes("project") || sources.includes("local"));
  const directories = isWanted ? ancestry(cwd, roots.ceiling).reverse() : [];
  const instructionNames = isWanted ? namesInUse(files, directories, context) : [];
  for (const directory of directories) reader.addDirectory(directory, instructionNames);
  return { instructions: reader.found, instructionNames };
}

/** The files of one subdirectory. */
export function readNestedInstructions(files: Files, project: Project, directory: string): Instruction[] {
  const reader = new InstructionReader(files, project);
  if (project.instructionNames.length > 0) reader.addDirectory(directory, project.instructionNames);
  return reader.found;
}

function namesInUse(files: Files, directories: readonly string[], { settings, roots }: Context): string[] {
  if (settings.instructionFiles === "claude-md") return [CLAUDE_MD];
  if (settings.instructionFiles === "claude-md-and-agents-md") return [CLAUDE_MD, AGENTS_MD];
  const hasClaudeMd = directories.some((directory) => {
    const folder = claudeFolderIn(directory, roots);
    const candidates = [join(directory, CLAUDE_MD), join(directory, LOCAL_MD), folder && join(folder, CLAUDE_MD)];
    return candidates.some((file) => file && files.kindOf(file) === "file");
  });
  return hasClaudeMd ? [CLAUDE_MD] : [CLAUDE_MD, AGENTS_MD];
}

/** Gathers files with their imports, each once. */
class InstructionReader {
  readonly found: Instruction[] = [];
  readonly #files: Files;
  readonly #context: Context;
  readonly #isExcluded: (path: string) => boolean;
  readonly #scopesByFile = new Map<string, Set<Placement["paths"]>>();

  constructor(files: Files, context: Context) {
    this.#files = files;
    this.#context = context;
    const matches = picomatch(textsIn(context.settings.claudeMdExcludes).filter(Boolean), { dot: true });
    this.#isExcluded = (path) => matches(path.replaceAll(sep, "/"));
  }

  addDirectory(directory: string, names: readonly string[]): void {
    const { sources, roots } = this.#context;
    if (sources.includes("project")) {
      const origin = projectOrigin(this.#context, directory, "project");
      const folder = claudeFolderIn(directory, roots);
      const homes = folder && this.#files.kindOf(folder) === "folder" ? [directory, folder] : [directory];
      for (const name of names) for (const home of homes) this.add(join(home, name), origin, { base: directory });
      if (homes[1]) this.addRules(join(homes[1], "rules"), origin, directory);
    }
    if (sources.includes("local")) {
      this.add(join(directory, LOCAL_MD), projectOrigin(this.#context, directory, "local"), { base: directory });
    }
  }

  addRules(folder: string, origin: Origin, base: string): void {
    for (const file of this.#files.markdownUnder(folder, origin)) {
      this.#read(file, origin, (text) => {
        const report = (message: string): void => this.#files.report(file, message);
        // A rule whose header cannot be read applies everywhere, which is safer than nowhere.
        const fields = this.#files.attempt(file, () => new Fields(text, report));
        const paths = fields && this.#files.attempt(file, () => pathsIn(fields));
        if (this.#claim(file, paths)) this.#keep(file, fields?.body ?? text, origin, { base, paths }, 0);
      });
    }
  }

  add(file: string, origin: Origin, placement: Placement, hops = 0): void {
    if (hops > MAX_IMPORT_HOPS && !this.#isSeen(file, placement.paths)) {
      this.#files.report(file, `it is more than ${MAX_IMPORT_HOPS} imports deep, and is not loaded`);
    } else if (hops === 0 || !this.#isSeen(file, placement.paths)) {
      this.#read(file, origin, (text) => {
        if (this.#claim(file, placement.paths)) this.#keep(file, text, origin, placement, hops);
      });
    }
  }

  /** What a conditional rule has imported still counts as new where it is imported for every path. */
  #isSeen(file: string, paths: Placement["paths"]): boolean {
    const scopes = this.#scopesByFile.get(realpathSync.native(file));
    return scopes !== undefined && (scopes.has(undefined) || scopes.has(paths));
  }

  #claim(file: string, paths: Placement["paths"]): boolean {
    if (this.#isSeen(file, paths)) return false;
    const real = realpathSync.native(file);
    this.#scopesByFile.set(real, (this.#scopesByFile.get(real) ?? new Set()).add(paths));
    return true;
  }

  #read(file: string, origin: Origin, use: (text: string) => void): void {
    if (origin.source !== "managed" && this.#isExcluded(file)) return;
    this.#files.attempt(file, () => {
      const text = this.#files.prose(file, origin, MAX_FILE_BYTES);
      if (text !== undefined) use(text);
    });
  }

  #keep(file: string, markdown: string, origin: Origin, placement: Placement, hops: number): void {
    const { text, imports } = scanMarkdown(markdown);
    if (text === "") return;
    const real = realpathSync.native(file);
    const where = { file, ...(real !== file && { linksTo: real }) };
    this.found.push({ name: basename(file), description: firstLine(text), ...where, ...origin, ...placement, text });
    for (const written of imports.slice(0, MAX_IMPORTS_PER_FILE)) {
      const target = this.#target(written, file);
      if (target) this.add(target, origin, { ...placement, importedBy: file }, hops + 1);
    }
    if (imports.length > MAX_IMPORTS_PER_FILE)
      throw new Error(`only its first ${MAX_IMPORTS_PER_FILE} imports are read`);
  }

  #target(written: string, importer: string): string | undefined {
    const paths = [written, written.replace(/#.*|[.,;:!?)*_]{1,8}$/, "")].map((path) =>
      path.startsWith("~/") ? join(this.#context.roots.home, path.slice(2)) : resolve(dirname(importer), path),
    );
    const target = [...new Set(paths)].find((path) => this.#files.kindOf(path) === "file");
    // Most other words with an @ are packages and people.
    if (!target && extname(paths[1] ?? "") === ".md")
      this.#files.report(importer, `it imports ${written}, which does not exist`);
    return target;
  }
}
