import type { Skill } from "./skill.js";

interface FromFiles {
  readonly skills: readonly Skill[];
  readonly commands: readonly Skill[];
}

/** Joins a project's skills to those in code, which yield only to managed ones, and to the bundled, which yield to all. */
export function skillMerger(inCode: readonly Skill[], bundled: readonly Skill[]): (project?: FromFiles) => Skill[] {
  const merged = new WeakMap<FromFiles, Skill[]>();
  const none: FromFiles = { skills: [], commands: [] };
  return (project = none) => {
    const known = merged.get(project);
    if (known) return known;
    const fromFiles = [...project.skills, ...project.commands];
    const byName = new Map<string, Skill>();
    for (const skill of [
      ...fromFiles.filter(({ source }) => source === "managed"),
      ...inCode,
      ...fromFiles,
      ...bundled,
    ]) {
      if (!byName.has(skill.name)) byName.set(skill.name, skill);
    }
    const skills = [...byName.values()];
    merged.set(project, skills);
    return skills;
  };
}
