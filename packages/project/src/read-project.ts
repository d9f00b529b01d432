import { join } from "node:path";
import type { ConfigLayer, Env, PermissionSettings } from "@halyard/core";
import { readDefinitions, readSkills } from "./definition-folders.js";
import type { Files } from "./files.js";
import { readInstructions } from "./instructions.js";
import { objectIn } from "./json-file.js";
import { mcpLayers, readMcpServers, serversIn } from "./mcp-config.js";
import { ancestry } from "./paths.js";
import { type Plugin, readPluginDefinitions, readPlugins } from "./plugins.js";
import type { Definitions, Found, Project, ProjectRequest, Source } from "./project.js";
import { claudeFolderIn } from "./roots.js";
import { mergeSettings, type RuleCheck, readSettings, type Settings } from "./settings.js";
import { projectOrigin, usableAgent, usableSkill } from "./trust.js";

// Who keeps a name that is taken twice. The formats disagree on whether the user or the project does.
const SKILL_PRIORITY: readonly Source[] = ["managed", "option", "user", "project", "plugin"];
const AGENT_PRIORITY: readonly Source[] = ["managed", "option", "project", "user", "plugin"];

interface Configuration extends Pick<Project, "settings" | "layers"> {
  readonly plugins: readonly Plugin[];
  readonly found: Omit<Project["found"], keyof Definitions>;
}

export function readProject(files: Files, request: ProjectRequest, checkRule: RuleCheck): Omit<Project, "diagnostics"> {
  // A part of its own, so that layers keep their identity when only a skill or an instruction changes.
  const configuration = files.part(["configuration", request], (own) => readConfiguration(own, request, checkRule));
  const { settings, layers, plugins } = configuration;
  const { cwd, roots } = request;
  const repositoryRoot = ancestry(cwd, roots.ceiling).find((directory) => files.kindOf(join(directory, ".git"))) ?? cwd;
  const definitions = [
    ...readOwnDefinitions(files, request, repositoryRoot),
    ...plugins.map((plugin) => readPluginDefinitions(files, plugin)),
  ];
  const all = <Kind extends keyof Definitions>(kind: Kind): Definitions[Kind][number][] =>
    definitions.flatMap((some): readonly Definitions[Kind][number][] => some[kind]);
  const prompts = byName(files, [...all("skills"), ...all("commands")], SKILL_PRIORITY);
  const skills = prompts.filter(({ kind }) => kind === "skill");
  const commands = prompts.filter(({ kind }) => kind === "command");
  const agents = byName(files, all("agents"), AGENT_PRIORITY);
  return {
    ...request,
    ...readInstructions(files, { ...request, settings }),
    repositoryRoot,
    settings,
    layers,
    skills: skills.map(usableSkill),
    commands: commands.map(usableSkill),
    agents: agents.map(usableAgent),
    found: { ...configuration.found, skills, commands, agents },
  };
}

function readConfiguration(files: Files, request: ProjectRequest, checkRule: RuleCheck): Configuration {
  const settingsFiles = readSettings(files, request, checkRule);
  const settings = mergeSettings(settingsFiles);
  const plugins = readPlugins(files, request, settings);
  const mcpServers = [
    ...readMcpServers(files, request, settings),
    ...settingsFiles.flatMap(({ file, values, usable, ...origin }) =>
      serversIn(files, file, values.mcpServers, origin),
    ),
    ...plugins.flatMap((plugin) => plugin.mcpServers),
  ];
  return {
    settings,
    plugins,
    layers: [
      ...settingsFiles.map((file) => settingsLayer(file, request)),
      ...plugins.flatMap((plugin) => plugin.hookLayers),
      ...mcpLayers(mcpServers),
    ],
    found: {
      settings: settingsFiles.map(({ usable, ...file }) => file),
      mcpServers,
      plugins: plugins.map((plugin) => plugin.found),
    },
  };
}

function settingsLayer({ source, file, usable }: Settings, { roots }: ProjectRequest): ConfigLayer {
  const { permissions, hooks, sandbox, env, mcpServers, ...settings } = usable;
  return {
    source: source as ConfigLayer["source"],
    file,
    root: source === "user" ? roots.user : undefined,
    permissions: objectIn(permissions) as PermissionSettings | undefined,
    hooks: objectIn(hooks),
    sandbox: objectIn(sandbox),
    env: objectIn(env) as Env | undefined,
    settings,
  };
}

function readOwnDefinitions(files: Files, request: ProjectRequest, repositoryRoot: string): Definitions[] {
  const { cwd, roots, sources, skillFolders } = request;
  const ofHost = skillFolders.flatMap((folder) => {
    if (files.kindOf(folder) !== "folder") files.report(folder, "this skills folder does not exist");
    return readSkills(files, folder, { source: "option", isTrusted: true });
  });
  const ofRoots = (["managed", "user"] as const)
    .filter((source) => sources.includes(source))
    .map((source) => readDefinitions(files, roots[source], { source, isTrusted: true }));
  const ofProject = (sources.includes("project") ? ancestry(cwd, repositoryRoot) : []).flatMap((directory) => {
    const folder = claudeFolderIn(directory, roots);
    return folder ? readDefinitions(files, folder, projectOrigin(request, directory, "project"), directory) : [];
  });
  return [{ skills: ofHost, commands: [], agents: [] }, ...ofRoots, ...ofProject];
}

/** One for each name. What is not trusted comes last, so that it cannot replace a stricter definition. */
function byName<Item extends Found>(files: Files, items: readonly Item[], priority: readonly Source[]): Item[] {
  const rank = (item: Item): number => (item.isTrusted ? priority.indexOf(item.source) : priority.length);
  const winners = new Map<string, Item>();
  for (const item of items.toSorted((a, b) => rank(a) - rank(b))) {
    const winner = winners.get(item.name);
    if (!winner) winners.set(item.name, item);
    else if (winner.file !== item.file)
      files.report(item.file ?? item.name, `"${item.name}" is taken by ${winner.file}`);
  }
  return [...winners.values()];
}
