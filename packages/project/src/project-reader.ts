import { join, relative, sep } from "node:path";
import { readSkills } from "./definition-folders.js";
import { FileCache } from "./file-cache.js";
import type { Files } from "./files.js";
import { readNestedInstructions } from "./instructions.js";
import { ancestry, isInside, pathMatcher } from "./paths.js";
import type { Diagnostic, Instruction, Project, ProjectRequest, SkillDefinition } from "./project.js";
import { readProject } from "./read-project.js";
import type { RuleCheck } from "./settings.js";
import { projectOrigin, usableSkill } from "./trust.js";
import { statOf } from "./watch.js";

/** What comes into play once the agent works on a path. */
export interface Nearby {
  readonly instructions: readonly Instruction[];
  readonly skills: readonly SkillDefinition[];
  readonly diagnostics: readonly Diagnostic[];
}

/** Reads projects from disk, and reads again only what has changed. One serves every session of an agent. */
export class ProjectReader {
  readonly #cache = new FileCache();
  readonly #projects = new WeakMap<object, Project>();
  readonly #matchers = new WeakMap<object, (path: string) => boolean>();
  readonly #checkRule: RuleCheck;

  constructor(checkRule: RuleCheck = () => undefined) {
    this.#checkRule = checkRule;
  }

  /**
   * The same object while nothing changes. Every file is checked, except that an edit to a skill or a
   * command may take two seconds to show, unless `checksSkills` is set.
   */
  read(request: ProjectRequest, { checksSkills = false } = {}): Project {
    const read = (files: Files): Omit<Project, "diagnostics"> => readProject(files, request, this.#checkRule);
    const { value, diagnostics } = this.#cache.read(["project", request], read, checksSkills);
    const project = this.#projects.get(value) ?? { ...value, diagnostics };
    this.#projects.set(value, project);
    return project;
  }

  /** The files of the subdirectories that lead to `path`, and the rules and skills whose `paths` match it. */
  near(project: Project, path: string): Nearby {
    const { cwd } = project;
    const directories = isInside(path, cwd) ? ancestry(path, cwd).slice(0, -1).reverse() : [];
    const nested = directories.flatMap((directory) => this.#nested(project, directory) ?? []);
    const applies = (item: Instruction | SkillDefinition): boolean => {
      if (!item.paths) return true;
      const matches = this.#matchers.get(item) ?? pathMatcher(item.paths, item.base ?? cwd);
      // Without a base of its own, a skill is shared by projects in different directories.
      if (item.base !== undefined) this.#matchers.set(item, matches);
      return matches(path);
    };
    const waiting = <Item extends Instruction | SkillDefinition>(items: readonly Item[]): Item[] =>
      items.filter((item) => item.paths !== undefined);
    const isSent = ({ file }: Instruction): boolean =>
      project.instructions.some((one) => one.file === file && !one.paths);
    return {
      instructions: [...waiting(project.instructions), ...nested.flatMap((one) => one.instructions)].filter(
        (instruction) => applies(instruction) && !isSent(instruction),
      ),
      skills: [...waiting(project.skills), ...nested.flatMap((one) => one.skills)].filter(applies),
      diagnostics: nested.flatMap((one) => one.diagnostics),
    };
  }

  #nested(project: Project, directory: string): Nearby | undefined {
    const { cwd, sources, roots, instructionNames, settings } = project;
    // Trusting a project is not trusting whatever its dependencies ship.
    const isTrusted = project.isTrusted && !relative(cwd, directory).split(sep).includes("node_modules");
    if (!(sources.includes("project") || sources.includes("local")) || !isFolder(directory)) return undefined;
    const key = ["nested", directory, cwd, sources, isTrusted, roots, instructionNames, settings.claudeMdExcludes];
    const read = (files: Files): Omit<Nearby, "diagnostics"> => {
      const origin = projectOrigin({ ...project, isTrusted }, directory, "project");
      const folder = join(directory, ".claude", "skills");
      return {
        instructions: readNestedInstructions(files, { ...project, isTrusted }, directory),
        skills: sources.includes("project") ? readSkills(files, folder, origin, directory).map(usableSkill) : [],
      };
    };
    const { value, diagnostics } = this.#cache.read(key, read, true);
    return { ...value, diagnostics };
  }
}

function isFolder(path: string): boolean {
  try {
    return statOf(path)?.isDirectory() ?? false;
  } catch {
    // The tool that was sent there reports what is wrong with the path.
    return false;
  }
}
