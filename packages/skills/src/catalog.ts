import { type ContributedPrompt, collectAnswers, contributedPrompts, type RunScope } from "@halyard/core";
import type { Invocable, Skill, SkillHost } from "./skill.js";

/** The state key that holds the path at which a subdirectory's skill was come across. */
export const foundAtKey = (name: string): string => `skillFoundAt:${name}`;

async function contributed(run: RunScope): Promise<ContributedPrompt[]> {
  return (await collectAnswers(run.handlers(contributedPrompts), run)).flat();
}

/** Files and code first, so that a server cannot take a name from them. */
export async function everything(host: SkillHost, run: RunScope): Promise<readonly Invocable[]> {
  const own = host.skills(run);
  const others = await contributed(run);
  if (others.length === 0) return own;
  const taken = new Set(own.map(({ name }) => name));
  return [...own, ...others.filter(({ name }) => !taken.has(name))];
}

export function findOwn(name: string, host: SkillHost, run: RunScope, isCurrent = false): Skill | undefined {
  const named = (skills: readonly Skill[]): Skill | undefined =>
    skills.find((skill) => skill.name === name) ?? skills.find((skill) => skill.alias === name);
  const skills = host.skills(run, { isCurrent });
  const foundAt = run.view.values.get(foundAtKey(name));
  const exact = named(skills) ?? (typeof foundAt === "string" ? named(host.skillsAt(foundAt, run)) : undefined);
  if (exact) return exact;
  // A plugin's name may be left out where that is not ambiguous.
  const [only, other] = skills.filter((skill) => skill.plugin && skill.name === `${skill.plugin}:${name}`);
  return other ? undefined : only;
}

export async function find(name: string, host: SkillHost, run: RunScope): Promise<Invocable | undefined> {
  return findOwn(name, host, run, true) ?? (await contributed(run)).find((prompt) => prompt.name === name);
}
