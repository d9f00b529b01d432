import type { Effort, JsonObject, PermissionMode } from "@halyard/core";

/** A kind of subagent, shaped like the frontmatter of an agent file. */
export interface AgentDefinition {
  /** Tells the parent's model when to use it. */
  readonly description: string;
  /** Its system prompt. */
  readonly prompt: string;
  /** An allowlist. Missing means all of the parent's tools, and empty means none. */
  readonly tools?: readonly string[] | undefined;
  readonly disallowedTools?: readonly string[] | undefined;
  /** Refuses every call that is not read-only. */
  readonly readOnly?: boolean | undefined;
  /** An id, an alias such as "haiku", or "inherit", which is the default. */
  readonly model?: string | undefined;
  readonly effort?: Effort | undefined;
  readonly permissionMode?: PermissionMode | undefined;
  readonly maxTurns?: number | undefined;
  /** Loaded before its first request. */
  readonly skills?: readonly string[] | undefined;
  /** Names of the session's servers, and objects that define servers by name. */
  readonly mcpServers?: readonly (string | JsonObject)[] | undefined;
  readonly hooks?: JsonObject | undefined;
  readonly memory?: "user" | "project" | "local" | undefined;
  readonly background?: boolean | undefined;
  readonly isolation?: "worktree" | undefined;
}

export interface AgentType extends AgentDefinition {
  readonly name: string;
  /** Such as "managed", "option", "project" or "bundled". */
  readonly source: string;
  readonly isTrusted: boolean;
  /** Missing for what was given in code. */
  readonly file?: string | undefined;
  readonly plugin?: string | undefined;
}

export const DEFAULT_AGENT_TYPE = "general-purpose";

const BUNDLED = { source: "bundled", isTrusted: true } as const;

export const FORK: AgentType = {
  ...BUNDLED,
  name: "fork",
  description: "A copy of you that knows this whole conversation. Its prompt need only say which part is its own.",
  prompt: "",
};

export const BUILT_IN_TYPES: readonly AgentType[] = [
  {
    ...BUNDLED,
    name: DEFAULT_AGENT_TYPE,
    description: "Carries out a task of several steps, with all of your tools.",
    prompt: "Carry out the task that you are given, all of it and nothing beyond it. Check your work before you stop.",
  },
  {
    ...BUNDLED,
    name: "Explore",
    description: "Finds things and answers questions about them. It cannot change anything.",
    prompt:
      "You find things out, and change nothing. Search widely before you read closely, and make independent calls " +
      "together. Say where each finding comes from, such as a path and a line, and what you looked for in vain.",
    readOnly: true,
  },
  {
    ...BUNDLED,
    name: "Plan",
    description: "Studies what exists and returns a plan for a change. It cannot change anything.",
    prompt:
      "You plan a change, and do not make it. First read what it would touch. Then give the steps in order, " +
      "the files that each affects, how to check the result, and the risks and open questions.",
    readOnly: true,
  },
  FORK,
];
