import { join } from "node:path";
import type { ConfigLayer, Json, JsonObject } from "@halyard/core";
import { type Files, MEBIBYTE } from "./files.js";
import { objectIn, readJson, textsIn } from "./json-file.js";
import type { McpServerDefinition, Origin, ProjectRequest } from "./project.js";
import { projectOrigin } from "./trust.js";

/** It also holds the history of every project. */
const MAX_USER_STATE_BYTES = 16 * MEBIBYTE;

/** The servers of `managed-mcp.json`, `.claude.json` and `.mcp.json`, strongest first. */
export function readMcpServers(files: Files, request: ProjectRequest, settings: JsonObject): McpServerDefinition[] {
  const { cwd, roots, sources } = request;
  const stateFile = join(roots.user === join(roots.home, ".claude") ? roots.home : roots.user, ".claude.json");
  const state = sources.includes("user") ? readUserState(files, stateFile) : {};
  const local = (sources.includes("local") && objectIn(objectIn(state.projects)?.[cwd])) || {};
  const inFile = (file: string, origin: Origin): McpServerDefinition[] =>
    sources.some((named) => named === origin.source) ? readMcpFile(files, file, origin) : [];

  const projectFile = join(cwd, ".mcp.json");
  const ofProject = inFile(projectFile, projectOrigin(request, cwd, "project"));
  if (!request.isTrusted && ofProject.length > 0) {
    files.report(projectFile, "without `trustProject`, its servers are not started");
  }
  return [
    ...inFile(join(roots.managed, "managed-mcp.json"), { source: "managed", isTrusted: true }),
    ...serversIn(files, stateFile, local.mcpServers, { source: "local", isTrusted: true }),
    ...ofProject.map((server) => (isApproved(server.name, settings, local) ? server : { ...server, isEnabled: false })),
    ...serversIn(files, stateFile, state.mcpServers, { source: "user", isTrusted: true }),
  ];
}

export function readMcpFile(files: Files, file: string, origin: Origin): McpServerDefinition[] {
  const values = files.attempt(file, () => readJson(files, file, origin))?.values;
  // Plugins often leave the wrapper out, and files copied from VS Code call it "servers".
  return serversIn(files, file, values?.mcpServers ?? values?.servers ?? values, origin);
}

export function serversIn(files: Files, file: string, value: Json | undefined, origin: Origin): McpServerDefinition[] {
  if (value && !objectIn(value)) files.report(file, "`mcpServers` must be an object with a member for each server");
  const entries = Object.entries(objectIn(value) ?? {}).filter(([name]) => name !== "$schema");
  return entries.map(([name, entry]) => {
    const config = objectIn(entry) ?? {};
    const problem = serverProblem(config);
    if (problem) files.report(file, `the server "${name}" is skipped: ${problem}`);
    const isEnabled = !problem && origin.isTrusted && config.enabled !== false && config.disabled !== true;
    return { name, description: textsIn(config.description).join(" "), file, ...origin, config, isEnabled };
  });
}

/** A layer for each file and source. */
export function mcpLayers(servers: readonly McpServerDefinition[]): ConfigLayer[] {
  const layers = new Map<string, ConfigLayer & { mcpServers: Record<string, unknown> }>();
  for (const { name, source, file, plugin, variables, config } of servers.filter((server) => server.isEnabled)) {
    const key = `${source} ${file}`;
    const layer = layers.get(key) ?? {
      source: source as ConfigLayer["source"],
      file,
      plugin,
      variables,
      mcpServers: {},
    };
    layers.set(key, layer);
    Object.defineProperty(layer.mcpServers, name, { value: config, enumerable: true, configurable: true });
  }
  return [...layers.values()];
}

function readUserState(files: Files, file: string): JsonObject {
  const origin: Origin = { source: "user", isTrusted: true };
  const read = (own: Files): JsonObject =>
    own.attempt(file, () => readJson(own, file, origin, MAX_USER_STATE_BYTES))?.values ?? {};
  return files.part(["user state", file], read);
}

function serverProblem({ type, command, url }: JsonObject): string | undefined {
  if (type !== undefined || command !== undefined) return undefined;
  return url === undefined ? "it has neither `command` nor `url`" : 'it has `url` without `type`, such as "http"';
}

/** Trusting a project approves its servers, unless the settings pick among them. */
function isApproved(name: string, ...settings: JsonObject[]): boolean {
  const listed = (key: string): string[] => settings.flatMap((values) => textsIn(values[key]));
  const enablesAll = settings.find((values) => "enableAllProjectMcpServers" in values)?.enableAllProjectMcpServers;
  const enabled = listed("enabledMcpjsonServers");
  if (listed("disabledMcpjsonServers").includes(name)) return false;
  return enabled.includes(name) || enablesAll === true || (enablesAll === undefined && enabled.length === 0);
}
