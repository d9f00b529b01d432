import type { RunScope } from "@halyard/core";
import type { Attached, Skill, SkillHost, SkillInput } from "@halyard/skills";
import type { Tool } from "@halyard/tools";
import type { Feature, Wiring } from "../feature.js";
import { boolean, effort, listOf, name, oneOf, shape, text, withoutFunctions } from "../option-checks.js";
import type { AgentOptions } from "../options.js";
import { runProjects } from "./project.js";

export interface SkillsOptions {
  /** Folders of skills, and skills written in code. Even an empty list brings the Skill tool and the bundled skill. */
  readonly skills?: readonly (string | SkillInput)[] | undefined;
  /** Expands `/command` and `@file` in prompts. Default: false, since a prompt may come from a stranger. */
  readonly expandInput?: boolean | undefined;
}

const skillInput = shape(
  {
    name,
    description: name,
    body: name,
    whenToUse: text,
    argumentHint: text,
    arguments: listOf(name),
    disableModelInvocation: boolean,
    userInvocable: boolean,
    allowedTools: listOf(name),
    disallowedTools: listOf(name),
    model: name,
    effort,
    context: oneOf("fork"),
    agent: name,
    hooks: withoutFunctions("is logged, so it cannot hold a callback"),
  },
  ["name", "description", "body"],
);

export const skills: Feature<SkillsOptions> = {
  checks: {
    skills: listOf((value, path) => (typeof value === "string" ? name : skillInput)(value, path)),
    expandInput: boolean,
  },
  async extensions(wiring) {
    const config = { offersSkills: offersSkills(wiring.options), expandsInput: wiring.options.expandInput === true };
    if (!config.offersSkills && !config.expandsInput) return [];
    const { skillsExtension } = await import("@halyard/skills");
    return [skillsExtension(await wiring.shared(skillHost), config)];
  },
};

/** The named skills' text for a subagent's first message, and the state that makes them active in its `run`. */
export async function preloadSkills(wiring: Wiring, names: readonly string[], run: RunScope): Promise<Attached> {
  return (await import("@halyard/skills")).preloadSkills(names, await wiring.shared(skillHost), run);
}

export async function skillHost(wiring: Wiring): Promise<SkillHost> {
  const { options, tools: registry } = wiring;
  const [{ BUNDLED_SKILLS, skillMerger }, projects] = await Promise.all([
    import("@halyard/skills"),
    wiring.shared(runProjects),
  ]);
  const inCode = (options.skills ?? []).flatMap((entry): Skill[] =>
    typeof entry === "string" ? [] : [{ ...entry, kind: "skill", source: "option", isTrusted: true }],
  );
  const merged = skillMerger(inCode, offersSkills(options) ? BUNDLED_SKILLS : []);
  return {
    registry,
    skills: (run, { isCurrent } = { isCurrent: false }) =>
      merged(isCurrent ? projects?.current(run) : projects?.of(run)),
    skillsAt: (path, run) => projects?.near(run, path).skills ?? [],
    skillsTouchedBy: async (call, run) => projects?.nearCall(call, run) ?? [],
    tool: async (toolName, run) => (await registry.find(toolName, run)) ?? (await wiring.shared(standIns))[toolName],
    spawn: async (run) => (await import("@halyard/coding")).confinedSpawn(run),
  };
}

function offersSkills({ skills: given, plugins = [], settingSources = [] }: AgentOptions): boolean {
  return given !== undefined || plugins.length > 0 || settingSources.length > 0;
}

/** For an agent that does not give the model these tools. The rules that name them still hold. */
async function standIns(): Promise<Record<"Read" | "Bash", Tool>> {
  const { codingTools } = await import("@halyard/coding");
  const builtIn = (toolName: "Read" | "Bash"): Tool =>
    codingTools({ only: [toolName] }).find((tool) => tool.name === toolName) as Tool;
  return { Read: builtIn("Read"), Bash: builtIn("Bash") };
}
