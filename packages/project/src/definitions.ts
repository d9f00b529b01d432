import { EFFORT_LEVELS, type Json, type JsonObject, PERMISSION_MODES } from "@halyard/core";
import type { Fields } from "./fields.js";
import { objectIn } from "./json-file.js";
import { checkPatterns } from "./paths.js";
import type { AgentDefinition, Origin, SkillDefinition } from "./project.js";

const MAX_FALLBACK_DESCRIPTION_CHARS = 250;

export interface Place extends Origin {
  readonly file: string;
  /** The name that the path gives it. */
  readonly pathName: string;
}

export function skillFrom(fields: Fields, kind: SkillDefinition["kind"], place: Place, base?: string): SkillDefinition {
  const { pathName, file, source, isTrusted, plugin, variables } = place;
  const ownName = (kind === "skill" && fields.text("name")) || pathName;
  return {
    name: qualified(ownName, place),
    description: fields.text("description") ?? firstLine(fields.body),
    file,
    source,
    isTrusted,
    plugin,
    variables,
    kind,
    alias: ownName === pathName ? undefined : qualified(pathName, place),
    body: fields.body,
    whenToUse: fields.text("when_to_use"),
    argumentHint: fields.text("argument-hint"),
    arguments: fields.list("arguments"),
    disableModelInvocation: fields.flag("disable-model-invocation") ?? false,
    userInvocable: fields.flag("user-invocable") ?? true,
    allowedTools: fields.list("allowed-tools"),
    disallowedTools: fields.list("disallowed-tools"),
    model: modelName(fields.text("model")),
    effort: fields.choice("effort", EFFORT_LEVELS),
    context: fields.choice("context", ["fork", "inline"]) === "fork" ? "fork" : undefined,
    agent: fields.text("agent"),
    background: fields.flag("background"),
    hooks: fields.object("hooks"),
    paths: kind === "skill" ? pathsIn(fields) : undefined,
    base,
    shell: fields.text("shell"),
    metadata: fields.object("metadata"),
    license: fields.text("license"),
    compatibility: fields.text("compatibility"),
  };
}

export function agentFrom(fields: Fields, place: Place): AgentDefinition {
  const { pathName, ...origin } = place;
  const isPlugin = place.plugin !== undefined;
  const name = fields.text("name") ?? (isPlugin ? pathName : undefined);
  const description = fields.text("description") ?? (isPlugin ? firstLine(fields.body) : undefined);
  if (name === undefined || description === undefined) {
    throw new Error("an agent needs `name` and `description` in its frontmatter, so the file is not loaded");
  }
  if (name.includes(":")) throw new Error("an agent's `name` cannot hold a colon, so the file is not loaded");
  // Authors borrow `allowed-tools` from skills, and mean the allowlist.
  const tools = fields.list("tools") ?? fields.list("allowedTools");
  const mode = fields.choice("permissionMode", [...PERMISSION_MODES, "manual"]);
  return {
    name: qualified(name, place),
    description,
    ...origin,
    prompt: fields.body,
    tools: tools?.includes("*") ? undefined : tools,
    disallowedTools: fields.list("disallowedTools"),
    model: modelName(fields.text("model")),
    maxTurns: fields.count("maxTurns"),
    skills: fields.list("skills", /,/),
    memory: fields.choice("memory", ["user", "project", "local"]),
    background: fields.flag("background"),
    effort: fields.choice("effort", EFFORT_LEVELS),
    isolation: fields.choice("isolation", ["worktree"]),
    color: fields.text("color"),
    initialPrompt: fields.text("initialPrompt"),
    ...(!isPlugin && {
      permissionMode: mode === "manual" ? "default" : mode,
      mcpServers: serversIn(fields),
      hooks: fields.object("hooks"),
    }),
  };
}

export function pathsIn(fields: Fields): string[] | undefined {
  const paths = fields.list("paths", /[,\n]/);
  checkPatterns(paths ?? []);
  return paths?.length ? paths : undefined;
}

/** An id, or an alias in the form that the model table knows. `undefined` if it asks for no particular model. */
export function modelName(written: Json | undefined): string | undefined {
  // "[1m]" asks for a window that the table already knows.
  const name = typeof written === "string" ? written.trim().replace(/\[1m\]$/i, "") : "";
  if (/^(default)?$/i.test(name)) return undefined;
  // This one plans with Opus and does the work with Sonnet.
  if (/^opusplan$/i.test(name)) return "sonnet";
  return /^(haiku|sonnet|opus|fable|inherit)$/i.test(name) ? name.toLowerCase() : name;
}

export function firstLine(body: string): string {
  const line = /[^\s#].*/.exec(body)?.[0] ?? "";
  return line.slice(0, MAX_FALLBACK_DESCRIPTION_CHARS).trim();
}

function serversIn(fields: Fields): (string | JsonObject)[] | undefined {
  const value = fields.value("mcpServers");
  if (value === undefined || typeof value === "string") return fields.list("mcpServers");
  return [value]
    .flat()
    .flatMap<string | JsonObject>((item) => (typeof item === "string" ? item : (objectIn(item) ?? [])));
}

function qualified(name: string, { plugin }: Origin): string {
  return plugin === undefined || name.startsWith(`${plugin}:`) ? name : `${plugin}:${name}`;
}
