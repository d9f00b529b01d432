import { collectAnswers, contributedPrompts, type RunScope } from "@halyard/core";
import type { McpServerStatus } from "@halyard/mcp";
import type {
  AgentDefinition,
  Diagnostic,
  Instruction,
  McpServerDefinition,
  Project,
  SkillDefinition,
} from "@halyard/project";
import type { SessionOptions } from "@halyard/session";
import type { Wiring } from "./feature.js";
import { subagentsOf } from "./features/agents.js";
import { mcpStatus } from "./features/mcp.js";
import { projectOf } from "./features/project.js";
import { skillHost } from "./features/skills.js";
import { checkSessionOptions } from "./options.js";
import { located } from "./session.js";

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

/** One from a file also has the members of its configuration, such as `command` and `url`, unexpanded. */
interface ServerEntry extends Entry, Pick<McpServerStatus, "status" | "tools" | "diagnostics" | "stderr"> {
  readonly isEnabled: boolean;
  readonly [member: string]: unknown;
}

/** What a session would load. Plain JSON, and the caller's own copy. */
export interface Inspection {
  readonly model: string;
  readonly tools: readonly Pick<Entry, "name" | "description">[];
  readonly instructions: readonly Instruction[];
  readonly skills: readonly SkillEntry[];
  readonly commands: readonly SkillEntry[];
  readonly agents: readonly AgentDefinition[];
  readonly mcpServers: readonly ServerEntry[];
  readonly settings: Project["found"]["settings"];
  readonly plugins: Project["found"]["plugins"];
  readonly diagnostics: readonly Diagnostic[];
}

export function inspect(
  wiring: Wiring,
  { connect = false, ...session }: SessionOptions & { readonly connect?: boolean | undefined },
): Promise<Inspection> {
  checkSessionOptions(session);
  return wiring.hub.rehearse(located(session, wiring.hub), async (run) => {
    const project = await projectOf(wiring, run);
    // First, so that the tools and prompts of the servers are in the lists below.
    const mcpServers = serversOf(project, await mcpStatus(wiring, run, { connect }));
    const prompts = await promptsOf(project, wiring, run);
    const tools = await wiring.tools.available(run);
    const inspection: Inspection = {
      model: await modelOf(project, wiring, run),
      tools: (await Promise.all(tools.map(async (tool) => wiring.tools.definitions.of(tool, run)))).map(
        (definition) => ({
          name: definition.name,
          description: "description" in definition ? String(definition.description) : "",
        }),
      ),
      instructions: project?.instructions ?? [],
      skills: prompts.filter(({ kind }) => kind === "skill"),
      commands: prompts.filter(({ kind }) => kind === "command"),
      agents: [...(project?.found.agents ?? []), ...(await agentsInCode(wiring, run))],
      mcpServers,
      settings: project?.found.settings ?? [],
      plugins: project?.found.plugins ?? [],
      diagnostics: project?.diagnostics ?? [],
    };
    return JSON.parse(JSON.stringify(inspection));
  });
}

/** The host's own types with the built-in ones, if it has set `agents`. */
async function agentsInCode(wiring: Wiring, run: RunScope): Promise<AgentDefinition[]> {
  if (!wiring.options.agents) return [];
  const types = (await wiring.shared(subagentsOf)).types(run);
  return types.filter(({ file }) => file === undefined) as AgentDefinition[];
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

/** What the files say of each server, with what the client knows of those that it was given. */
function serversOf(project: Project | undefined, statuses: readonly McpServerStatus[]): ServerEntry[] {
  const statusOf = ({ name, file, plugin }: McpServerDefinition): McpServerStatus | undefined =>
    statuses.find((one) => one.file === file && one.name === (plugin ? `plugin:${plugin}:${name}` : name));
  const fromFiles = project?.found.mcpServers ?? [];
  const known = new Set(fromFiles.map(statusOf));
  const unused = { status: "disabled", tools: [], diagnostics: [], stderr: "" } as const;
  return [
    ...statuses
      .filter((one) => !known.has(one))
      .map((one) => ({ ...one, description: "", isTrusted: true, isEnabled: true })),
    ...fromFiles.map((server) => {
      const { config, ...own } = server;
      return { ...config, ...(statusOf(server) ?? unused), ...own };
    }),
  ];
}
