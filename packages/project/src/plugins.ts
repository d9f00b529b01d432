import { basename, join, resolve } from "node:path";
import type { ConfigLayer, Json, JsonObject } from "@halyard/core";
import { readAgents, readCommands, readSkills } from "./definition-folders.js";
import type { Files } from "./files.js";
import { objectIn, readJson, textsIn } from "./json-file.js";
import { readMcpFile, serversIn } from "./mcp-config.js";
import { isInside } from "./paths.js";
import { optionsOf, withOptions } from "./plugin-options.js";
import type { Definitions, Found, McpServerDefinition, Origin, ProjectRequest } from "./project.js";

export interface Plugin {
  readonly found: Found & { readonly manifest: JsonObject };
  readonly origin: Origin;
  readonly paths: { readonly [Kind in keyof Definitions]: readonly string[] };
  readonly hookLayers: readonly ConfigLayer[];
  readonly mcpServers: readonly McpServerDefinition[];
}

interface Location {
  readonly root: string;
  /** `name@marketplace`, for one that the settings enable. */
  readonly id?: string;
  /** A marketplace's entry, which stands in for a missing manifest. */
  readonly entry?: JsonObject;
}

const HOSTS: Origin = { source: "plugin", isTrusted: true };
const NAME = /^\w[\w.-]*$/;

/** The plugins that the host names, and those that the settings enable. */
export function readPlugins(files: Files, request: ProjectRequest, settings: JsonObject): Plugin[] {
  const locations = [
    ...request.pluginFolders.flatMap((folder) => files.attempt(folder, () => pluginsAt(files, folder)) ?? []),
    ...(request.sources.includes("user") ? installed(files, request.roots.user, settings) : []),
  ];
  const byName = new Map<string, Plugin>();
  for (const location of locations) {
    const file = join(location.root, ".claude-plugin", "plugin.json");
    const plugin = files.attempt(file, () => readPlugin(files, file, location, request, settings));
    if (!plugin) continue;
    const { name } = plugin.found;
    if (byName.has(name)) files.report(file, `another plugin is named "${name}", so this one is not loaded`);
    else byName.set(name, plugin);
  }
  return [...byName.values()];
}

export function readPluginDefinitions(files: Files, { paths, origin }: Plugin): Definitions {
  return {
    skills: paths.skills.flatMap((path) => readSkills(files, path, origin)),
    commands: paths.commands.flatMap((path) => readCommands(files, path, origin)),
    agents: paths.agents.flatMap((path) => readAgents(files, path, origin)),
  };
}

/** The folder itself, or what its marketplace lists inside it. Nothing is downloaded. */
function pluginsAt(files: Files, root: string): Location[] {
  if (files.kindOf(root) !== "folder") throw new Error("this plugin folder does not exist");
  const file = join(root, ".claude-plugin", "marketplace.json");
  const hasManifest = files.kindOf(join(root, ".claude-plugin", "plugin.json")) !== undefined;
  const marketplace = hasManifest ? undefined : files.attempt(file, () => readJson(files, file, HOSTS))?.values;
  if (!marketplace) return [{ root }];
  return [marketplace.plugins].flat().flatMap((listed) => {
    const entry = objectIn(listed) ?? {};
    const folder = typeof entry.source === "string" && resolve(root, entry.source);
    if (folder && isInside(folder, root) && files.kindOf(folder) === "folder") return { root: folder, entry };
    files.report(file, `the plugin ${JSON.stringify(entry.name)} is not in this folder, so it is not loaded`);
    return [];
  });
}

function installed(files: Files, userRoot: string, settings: JsonObject): Location[] {
  const enabled = Object.entries(objectIn(settings.enabledPlugins) ?? {}).filter(([, isOn]) => isOn === true);
  return enabled.flatMap(([id]) => {
    const [name = "", marketplace = ""] = id.split("@");
    const folder = join(userRoot, "plugins", "cache", marketplace, name);
    const versions =
      NAME.test(name) && NAME.test(marketplace) && files.attempt(folder, () => files.names(folder, HOSTS));
    const newest = (versions || []).toSorted((a, b) => a.localeCompare(b, "en", { numeric: true })).at(-1);
    if (newest !== undefined) return { root: join(folder, newest), id, entry: { name } };
    files.report(folder, `the plugin ${id} is enabled, and is not installed`);
    return [];
  });
}

function readPlugin(files: Files, file: string, at: Location, request: ProjectRequest, settings: JsonObject): Plugin {
  const { root } = at;
  const own = readJson(files, file, HOSTS)?.values;
  const manifest: JsonObject = { name: basename(root).replace(/[^\w.-]+|^\./g, "_"), ...at.entry, ...own };
  const { name } = manifest;
  if (typeof name !== "string" || !NAME.test(name)) throw new Error("`name` must be letters, digits, `_`, `.` and `-`");
  const options = optionsOf(manifest, settings, at.id ?? name);
  const variables = {
    CLAUDE_PLUGIN_ROOT: root,
    CLAUDE_PLUGIN_DATA: join(request.roots.user, "plugins", "data", (at.id ?? name).replace(/[^\w-]/g, "-")),
    ...Object.fromEntries([...options].map(([key, value]) => [`CLAUDE_PLUGIN_OPTION_${key.toUpperCase()}`, value])),
  };
  const origin: Origin = { ...HOSTS, plugin: name, variables };

  const listed = (key: string): string[] =>
    textsIn(manifest[key]).flatMap((route) => {
      const path = resolve(root, route.replaceAll("\\", "/"));
      if (isInside(path, root) && files.kindOf(path)) return path;
      files.report(file, `\`${key}\` names ${route}, which is not in the plugin's folder`);
      return [];
    });
  const adding = (key: string, usual: string): string[] => [...new Set([join(root, usual), ...listed(key)])];
  const replacing = (key: string): string[] => (manifest[key] === undefined ? [join(root, key)] : listed(key));
  const inline = (key: string): JsonObject[] =>
    [manifest[key]].flat().flatMap<JsonObject>((item) => objectIn(item) ?? []);
  for (const key of ["skills", "commands", "agents", "hooks", "mcpServers"]) {
    const isPathsOnly = !["hooks", "mcpServers"].includes(key);
    const fits = (item: Json | undefined): boolean => typeof item === "string" || (!isPathsOnly && !!objectIn(item));
    if (![manifest[key] ?? []].flat().every(fits)) throw new Error(`\`${key}\` must be a path, or a list of them`);
  }

  const hookLayer = (path: string, read: () => JsonObject | undefined): ConfigLayer[] => {
    const hooks = files.attempt(path, () => {
      const values = read();
      return values && withOptions(objectIn(values.hooks) ?? values, options, { isHooks: true });
    });
    return hooks ? [{ source: "plugin", file: path, plugin: name, variables, hooks }] : [];
  };
  const servers = [
    ...adding("mcpServers", ".mcp.json").flatMap((path) => readMcpFile(files, path, origin)),
    ...inline("mcpServers").flatMap((values) => serversIn(files, file, values.mcpServers ?? values, origin)),
  ];
  const isLoneSkill = files.kindOf(join(root, "SKILL.md")) !== undefined;
  return {
    found: { name, description: textsIn(manifest.description).join(" "), file: own ? file : root, ...HOSTS, manifest },
    origin,
    paths: {
      skills: [...new Set([...(isLoneSkill ? [root] : []), ...adding("skills", "skills")])],
      commands: replacing("commands"),
      agents: replacing("agents"),
    },
    hookLayers: [
      ...adding("hooks", "hooks/hooks.json").flatMap((path) =>
        hookLayer(path, () => readJson(files, path, HOSTS)?.values),
      ),
      ...inline("hooks").flatMap((values) => hookLayer(file, () => values)),
    ],
    mcpServers: servers.flatMap((server) => {
      const config = files.attempt(file, () => withOptions(server.config, options, { isHooks: false }));
      return config ? { ...server, config } : [];
    }),
  };
}
