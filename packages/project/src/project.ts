import type { ConfigLayer, JsonObject } from "@halyard/core";

export type SettingSource = "managed" | "user" | "project" | "local";

/** Where something came from. "option" is a folder or a value that the host gave. */
export type Source = SettingSource | "option" | "plugin" | "bundled";

export interface Diagnostic {
  readonly file: string;
  /** Counted from 1. */
  readonly line?: number | undefined;
  readonly column?: number | undefined;
  readonly message: string;
}

export interface Origin {
  readonly source: Source;
  /** False for the files of a project that the host has not trusted. */
  readonly isTrusted: boolean;
  readonly plugin?: string | undefined;
  /** Such as CLAUDE_PLUGIN_ROOT. */
  readonly variables?: Readonly<Record<string, string>> | undefined;
  /** No link or import may lead out of this directory. */
  readonly boundary?: string | undefined;
}

export interface Found extends Origin {
  readonly name: string;
  readonly description: string;
  /** Missing for what was given in code. */
  readonly file?: string | undefined;
}

export interface Instruction extends Found {
  readonly file: string;
  readonly text: string;
  /** Set for a rule that waits until the agent works on a matching file. */
  readonly paths?: readonly string[] | undefined;
  /** Where `paths` start. */
  readonly base: string;
  readonly importedBy?: string | undefined;
  /** Where `file` leads, if a link is on the way. */
  readonly linksTo?: string | undefined;
}

/** A skill or a slash command. */
export interface SkillDefinition extends Found {
  readonly kind: "skill" | "command";
  /** Its folder's name, which invokes it too. */
  readonly alias?: string | undefined;
  readonly body: string;
  readonly whenToUse?: string | undefined;
  readonly argumentHint?: string | undefined;
  readonly arguments?: readonly string[] | undefined;
  readonly disableModelInvocation: boolean;
  readonly userInvocable: boolean;
  readonly allowedTools?: readonly string[] | undefined;
  readonly disallowedTools?: readonly string[] | undefined;
  readonly model?: string | undefined;
  readonly effort?: string | undefined;
  readonly context?: "fork" | undefined;
  readonly agent?: string | undefined;
  readonly background?: boolean | undefined;
  readonly hooks?: JsonObject | undefined;
  readonly paths?: readonly string[] | undefined;
  /** Where `paths` start. Default: the session's directory. */
  readonly base?: string | undefined;
  readonly shell?: string | undefined;
  readonly metadata?: JsonObject | undefined;
  readonly license?: string | undefined;
  readonly compatibility?: string | undefined;
}

export interface AgentDefinition extends Found {
  /** The system prompt. */
  readonly prompt: string;
  /** An allowlist. Missing means all of the parent's tools, and empty means none. */
  readonly tools?: readonly string[] | undefined;
  readonly disallowedTools?: readonly string[] | undefined;
  readonly model?: string | undefined;
  readonly permissionMode?: string | undefined;
  readonly maxTurns?: number | undefined;
  readonly skills?: readonly string[] | undefined;
  /** Names of the session's servers, and objects that define servers by name. */
  readonly mcpServers?: readonly (string | JsonObject)[] | undefined;
  readonly hooks?: JsonObject | undefined;
  readonly memory?: string | undefined;
  readonly background?: boolean | undefined;
  readonly effort?: string | undefined;
  readonly isolation?: string | undefined;
  readonly color?: string | undefined;
  readonly initialPrompt?: string | undefined;
}

export interface McpServerDefinition extends Found {
  /** As written, with `${VAR}` not expanded. */
  readonly config: JsonObject;
  /** Whether it is handed to the MCP client. */
  readonly isEnabled: boolean;
}

export interface SettingsFile extends Origin {
  readonly file: string;
  readonly values: JsonObject;
}

export interface Definitions {
  readonly skills: readonly SkillDefinition[];
  readonly commands: readonly SkillDefinition[];
  readonly agents: readonly AgentDefinition[];
}

export interface Roots {
  /** Holds `managed-settings.json`. */
  readonly managed: string;
  /** What `~` means. */
  readonly home: string;
  /** What `~/.claude` means. */
  readonly user: string;
  /** The highest directory in which a project's files are looked for. */
  readonly ceiling?: string | undefined;
}

export interface ProjectRequest {
  readonly cwd: string;
  readonly sources: readonly SettingSource[];
  readonly isTrusted: boolean;
  readonly roots: Roots;
  readonly skillFolders: readonly string[];
  readonly pluginFolders: readonly string[];
}

/** What a session's files say. All that is not trusted has been taken out, except from `found`. */
export interface Project extends ProjectRequest, Definitions {
  /** The nearest directory with a `.git`, else `cwd`. */
  readonly repositoryRoot: string;
  /** The settings files merged. */
  readonly settings: JsonObject;
  readonly layers: readonly ConfigLayer[];
  readonly instructions: readonly Instruction[];
  /** Whether subdirectories are searched for AGENTS.md, CLAUDE.md or both. */
  readonly instructionNames: readonly string[];
  /** As written, for people to look at. Do not act on it. */
  readonly found: Definitions & {
    readonly settings: readonly SettingsFile[];
    readonly mcpServers: readonly McpServerDefinition[];
    readonly plugins: readonly (Found & { readonly manifest: JsonObject })[];
  };
  readonly diagnostics: readonly Diagnostic[];
}

export function describeDiagnostic({ file, line, column, message }: Diagnostic): string {
  return `${[file, line, column].filter((part) => part !== undefined).join(":")}: ${message}`;
}
