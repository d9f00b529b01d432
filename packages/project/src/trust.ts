import type { JsonObject } from "@halyard/core";
import { objectIn, textsIn } from "./json-file.js";
import { isInside } from "./paths.js";
import type { AgentDefinition, Origin, ProjectRequest, SkillDefinition } from "./project.js";

/** What a value must be, to do nothing but restrict. */
type Restricting = "any" | "disable" | boolean | { readonly [key: string]: Restricting };

const RESTRICTING: Restricting = {
  permissions: {
    deny: "any",
    ask: "any",
    disableBypassPermissionsMode: "disable",
    disableAutoMode: "disable",
    blockReadsOutsideWorkingDirectories: true,
    blockWritesOutsideWorkingDirectories: true,
  },
  sandbox: {
    enabled: true,
    failIfUnavailable: true,
    autoAllowBashIfSandboxed: false,
    allowUnsandboxedCommands: false,
    filesystem: { denyRead: "any", denyWrite: "any" },
    network: { deniedDomains: "any" },
    credentials: "any",
  },
  disableSkillShellExecution: true,
  disabledMcpjsonServers: "any",
  allowedMcpServers: "any",
  deniedMcpServers: "any",
  autoMemoryEnabled: false,
};

/** For the project's files in `directory`, which is the session's own, or one above or below it. */
export function projectOrigin(request: ProjectRequest, directory: string, source: "project" | "local"): Origin {
  const { isTrusted, cwd } = request;
  return isTrusted
    ? { source, isTrusted }
    : { source, isTrusted, boundary: isInside(directory, cwd) ? cwd : directory };
}

/** The settings that an untrusted project may make. Keys are kept by name, so a new one is left out. */
export function restrictionsIn(settings: JsonObject): JsonObject {
  const kept = pick(settings, RESTRICTING);
  const sandbox = objectIn(kept.sandbox);
  // Sandboxed commands run without asking, so turning the sandbox on would be a way to skip prompts.
  return sandbox?.enabled ? { ...kept, sandbox: { ...sandbox, autoAllowBashIfSandboxed: false } } : kept;
}

/** The keys that would have had an effect, if the project were trusted. */
export function withheldKeys(settings: JsonObject): string[] {
  const { allow, additionalDirectories, defaultMode } = objectIn(settings.permissions) ?? {};
  const { hooks, env, mcpServers, enabledPlugins, model } = settings;
  return Object.entries({ allow, additionalDirectories, defaultMode, hooks, env, mcpServers, enabledPlugins, model })
    .filter(([, value]) => textsIn(value).length > 0 || Object.keys(objectIn(value) ?? {}).length > 0)
    .map(([key]) => key);
}

export function usableSkill(skill: SkillDefinition): SkillDefinition {
  if (skill.isTrusted || !(skill.allowedTools || skill.hooks || skill.model || skill.effort)) return skill;
  return { ...skill, allowedTools: undefined, hooks: undefined, model: undefined, effort: undefined };
}

export function usableAgent(agent: AgentDefinition): AgentDefinition {
  if (agent.isTrusted) return agent;
  const permissionMode = agent.permissionMode === "plan" ? "plan" : undefined;
  const withheld = { hooks: undefined, mcpServers: undefined, memory: undefined, model: undefined, effort: undefined };
  return { ...agent, ...withheld, permissionMode };
}

function pick(values: JsonObject, wanted: Restricting): JsonObject {
  return Object.fromEntries(
    Object.entries(wanted).flatMap(([key, rule]) => {
      const value = values[key];
      if (value === undefined) return [];
      if (typeof rule === "object") return [[key, pick(objectIn(value) ?? {}, rule)]];
      return rule === "any" || rule === value ? [[key, value]] : [];
    }),
  );
}
