import type { ContributedPrompt, JsonObject, RunScope, Spawn } from "@halyard/core";
import type { Tool, ToolCall, ToolRegistry } from "@halyard/tools";

/** A skill as a host writes it in code. The members are those of a SKILL.md. */
export interface SkillInput {
  readonly name: string;
  readonly description: string;
  readonly body: string;
  readonly whenToUse?: string | undefined;
  readonly argumentHint?: string | undefined;
  /** Names for the arguments, in order. */
  readonly arguments?: readonly string[] | undefined;
  readonly disableModelInvocation?: boolean | undefined;
  readonly userInvocable?: boolean | undefined;
  /** Allow rules that hold for the rest of the run. They restrict nothing. */
  readonly allowedTools?: readonly string[] | undefined;
  readonly disallowedTools?: readonly string[] | undefined;
  readonly model?: string | undefined;
  readonly effort?: string | undefined;
  /** "fork" runs it in a subagent of the type `agent`. */
  readonly context?: "fork" | undefined;
  readonly agent?: string | undefined;
  /** Logged, so callbacks cannot be among them. */
  readonly hooks?: JsonObject | undefined;
}

export interface Skill extends SkillInput {
  readonly kind: "skill" | "command";
  readonly source: string;
  /** If not, it runs no command and attaches no file. */
  readonly isTrusted: boolean;
  readonly file?: string | undefined;
  readonly alias?: string | undefined;
  readonly plugin?: string | undefined;
  readonly variables?: Readonly<Record<string, string>> | undefined;
  /** If set, it is listed only once the agent works on a matching file. */
  readonly paths?: readonly string[] | undefined;
  readonly shell?: string | undefined;
}

export type Invocable = Skill | ContributedPrompt;

export function isContributed(entry: Invocable): entry is ContributedPrompt {
  return "load" in entry;
}

export function isForModel(entry: Invocable): boolean {
  return isContributed(entry) ? entry.kind === "skill" : !entry.disableModelInvocation;
}

export function isForUser(entry: Invocable): boolean {
  return isContributed(entry) || entry.userInvocable !== false;
}

/** What this package needs from the others. */
export interface SkillHost {
  /** One for each name, and the same array while nothing changes. With `isCurrent`, as the disk has them now. */
  skills(run: RunScope, options?: { readonly isCurrent: boolean }): readonly Skill[];
  /** The skills that come into play at a path: a subdirectory's, and those whose `paths` match. */
  skillsAt(path: string, run: RunScope): readonly Skill[];
  skillsTouchedBy(call: ToolCall, run: RunScope): Promise<readonly { path: string; skills: readonly Skill[] }[]>;
  readonly registry: ToolRegistry;
  /** The tool as which a mention or a command is judged. */
  tool(name: "Read" | "Bash", run: RunScope): Promise<Tool>;
  spawn(run: RunScope): Promise<Spawn>;
}
