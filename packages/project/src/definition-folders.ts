import { basename, dirname, join, relative, sep } from "node:path";
import { agentFrom, type Place, skillFrom } from "./definitions.js";
import { Fields } from "./fields.js";
import { diagnosticOf, type Files } from "./files.js";
import type { AgentDefinition, Definitions, Origin, SkillDefinition } from "./project.js";

const SKILL_FILE = "SKILL.md";

/** What a `.claude` folder defines. `base` is where the `paths` of its skills start. */
export function readDefinitions(files: Files, folder: string, origin: Origin, base?: string): Definitions {
  if (files.kindOf(folder) !== "folder") return { skills: [], commands: [], agents: [] };
  return {
    skills: readSkills(files, join(folder, "skills"), origin, base),
    commands: readCommands(files, join(folder, "commands"), origin),
    agents: readAgents(files, join(folder, "agents"), origin),
  };
}

/** `folder` is one skill, or holds a folder for each. */
export function readSkills(files: Files, folder: string, origin: Origin, base?: string): SkillDefinition[] {
  const names = files.attempt(folder, () => files.names(folder, origin)) ?? [];
  if (names.length === 0) return [];
  const read = (own: Files): SkillDefinition[] =>
    (names.includes(SKILL_FILE) ? [folder] : names.map((name) => folder + sep + name)).flatMap((home) => {
      const at = (file: string): SkillDefinition[] | undefined => {
        const place = { file, pathName: basename(home), ...origin };
        return define(own, place, (fields) => skillFrom(fields, "skill", place, base));
      };
      return at(home + sep + SKILL_FILE) ?? misnamedSkillFiles(own, home, origin).flatMap((file) => at(file) ?? []);
    });
  return files.part(["skills", folder, names, origin, base], read, { isBulk: true });
}

/** `path` is a folder or one file. */
export function readCommands(files: Files, path: string, origin: Origin): SkillDefinition[] {
  const places = placesUnder(files, path, origin);
  if (places.length === 0) return [];
  const read = (own: Files): SkillDefinition[] =>
    places.flatMap((place) => define(own, place, (fields) => skillFrom(fields, "command", place)) ?? []);
  return files.part(["commands", places], read, { isBulk: true });
}

/** `path` is a folder or one file. */
export function readAgents(files: Files, path: string, origin: Origin): AgentDefinition[] {
  return files.part(["agents", path, origin], (own) =>
    placesUnder(own, path, origin).flatMap(
      (place) =>
        define(own, place, (fields) => agentFrom(fields, { ...place, pathName: basename(place.file).slice(0, -3) })) ??
        [],
    ),
  );
}

/** Windows and macOS ignore case, so a `skill.md` that works there reaches repositories. */
function misnamedSkillFiles(files: Files, home: string, origin: Origin): string[] {
  const names = files.attempt(home, () => files.names(home, origin)) ?? [];
  if (names.length === 0 && /(?<!readme)\.md$/i.test(home)) {
    files.report(home, `a skill is a folder with a ${SKILL_FILE}, so this file is not loaded`);
  }
  return names.filter((name) => /^skill\.md$/i.test(name)).map((name) => join(home, name));
}

function placesUnder(files: Files, path: string, origin: Origin): Place[] {
  const isOneFile = /\.md$/i.test(path);
  return (isOneFile ? [path] : files.markdownUnder(path, origin)).map((file) => {
    const route = relative(isOneFile ? dirname(path) : path, file);
    return { ...origin, file, pathName: route.slice(0, -".md".length).replaceAll(sep, ":") };
  });
}

/** `undefined` if there is no such file, and empty if it is rejected. */
function define<Definition>(
  files: Files,
  place: Place,
  build: (fields: Fields) => Definition,
): Definition[] | undefined {
  const { file } = place;
  try {
    const text = files.definition(file, place);
    return text === undefined ? undefined : [build(new Fields(text, (message) => files.report(file, message)))];
  } catch (error) {
    files.diagnostics.push(diagnosticOf(file, error));
    return [];
  }
}
