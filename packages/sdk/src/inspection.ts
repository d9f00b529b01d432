import { resolve } from "node:path";
import { collectAnswers, configOf, contributedPrompts, isRecord, type JsonObject, type RunScope } from "@halyard/core";
import type { AgentDefinition, Diagnostic, Instruction, Project, SkillDefinition } from "@halyard/project";
import type { SessionOptions } from "@halyard/session";
import type { Wiring } from "./feature.js";
import { projectOf } from "./features/project.js";
import { skillHost } from "./features/skills.js";
import { checkSessionOptions } from "./options.js";

interface Entry {
  readonly name: string;
  readonly description: string;
  /** Missing for what does not come from a file. */
  readonly file?: string | undefined;
  readonly source: string;
  /** If not, its fields are shown as written, and only those that restrict are in force. */
  readonly isTrusted: boolean;
}

type SkillEntry = Entry & {
  readonly [Field in Exclude<keyof SkillDefinition, keyof Entry>]?: SkillDefinition[Field] | undefined;
};

/** What a session would load. Plain JSON, and the caller's own copy. */
export interface Inspection {
  readonly model: string;
  readonly tools: readonly Pick<Entry, "name" | "description">[];
  readonly instructions: readonly Instruction[];
  readonly skills: readonly SkillEntry[];
  readonly commands: readonly SkillEntry[];
  readonly agents: readonly AgentDefinition[];
  /** With the members of its configuration, such as `command` and `url`, unexpanded. */
  readonly mcpServers: readonly (Entry & { readonly isEnabled: boolean } & JsonObject)[];
  readonly settings: Project["found"]["settings"];
  readonly plugins: Project["found"]["plugins"];
  readonly diagnostics: readonly Diagnostic[];
}

export function inspect(
  wiring: Wiring,
  { connect = false, ...session }: SessionOptions & { readonly connect?: boolean | undefined },
): Promise<Inspection> {
  checkSessionOptions(session);
  const cwd = session.cwd && resolve(wiring.hub.config.cwd, session.cwd);
  return wiring.hub.rehearse({ ...session, cwd }, async (run) => {
    const project = await projectOf(wiring, run);
    const mcpServers = await serversOf(project, run);
    const prompts = await promptsOf(project, wiring, run);
    const tools = await wiring.tools.available(run);
    const inspection: Inspection = {
      model: await modelOf(project, wiring, run),
      tools: (await Promise.all(tools.map((tool) => wiring.tools.definitionOf(tool, run)))).map((definition) => ({
        name: definition.name,
        description: "description" in definition ? String(definition.description) : "",
      })),
      instructions: project?.instructions ?? [],
      skills: prompts.filter(({ kind }) => kind === "skill"),
      commands: prompts.filter(({ kind }) => kind === "command"),
      agents: project?.found.agents ?? [],
      mcpServers,
      settings: project?.found.settings ?? [],
      plugins: project?.found.plugins ?? [],
      diagnostics: project?.diagnostics ?? [],
    };
    return JSON.parse(JSON.stringify(inspection));
  });
}

async function modelOf(project: Project | undefined, { options }: Wiring, run: RunScope): Promise<string> {
  if (!project || options.model !== undefined) return run.settings.model;
  return (await import("@halyard/project")).settingsModel(project, run) ?? run.settings.model;
}

async function promptsOf(project: Project | undefined, wiring: Wiring, run: RunScope): Promise<SkillEntry[]> {
  const found = [...(project?.found.skills ?? []), ...(project?.found.commands ?? [])];
  const asWritten = new Map(found.map((skill) => [skill.file, skill]));
  const own = (await wiring.shared(skillHost)).skills(run).map((skill) => asWritten.get(skill.file) ?? skill);
  const contributed = (await collectAnswers(run.handlers(contributedPrompts), run)).flat();
  return [...own, ...contributed.map(({ load, ...prompt }) => ({ ...prompt, source: "contributed", isTrusted: true }))];
}

async function serversOf(project: Project | undefined, run: RunScope): Promise<Inspection["mcpServers"]> {
  const inCode = configOf(run)
    .filter(({ file }) => file === undefined)
    .flatMap(({ source, mcpServers = {} }) =>
      Object.entries(mcpServers).map(([name, config]) => {
        // The rest may be secrets, or objects that are not JSON.
        const { type, command, args, url } = (isRecord(config) ? config : {}) as JsonObject;
        return { type, command, args, url, name, description: "", source, isTrusted: true, isEnabled: true };
      }),
    );
  return [...inCode, ...(project?.found.mcpServers ?? []).map(({ config, ...server }) => ({ ...config, ...server }))];
}
