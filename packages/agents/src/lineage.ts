import type { Json, JsonObject, RunScope, StateChanged } from "@halyard/core";
import type { ChildRequest, ToolLimit } from "./backend.js";

/** What a child's run logs of its place in the tree. A root has none of it. */
export interface Lineage {
  readonly agentType?: string;
  readonly agentName?: string | undefined;
  readonly depth?: number;
  /** Its own and those of the subagents above it. */
  readonly toolLimits?: readonly ToolLimit[];
  readonly isFork?: boolean | undefined;
  readonly hasOwnMemory?: boolean | undefined;
  readonly withoutHooks?: boolean | undefined;
}

export function lineageOf(run: RunScope): Lineage {
  return (run.view.run?.started.options ?? {}) as Lineage;
}

export function runOptionsFor(request: ChildRequest, hasOwnMemory: boolean): JsonObject {
  const { definition, inherited, name, forkedAt, options } = request;
  const { tools, disallowedTools, readOnly } = definition;
  const isLimited = tools !== undefined || disallowedTools !== undefined || readOnly === true;
  const lineage: Lineage = {
    agentType: definition.name,
    agentName: name,
    depth: inherited.depth,
    toolLimits: isLimited ? [...inherited.toolLimits, { tools, disallowedTools, readOnly }] : inherited.toolLimits,
    isFork: forkedAt === undefined ? undefined : true,
    hasOwnMemory: hasOwnMemory || undefined,
  };
  return { ...options, ...(lineage as JsonObject) };
}

/** The run itself, then its parent, up to the root. */
export function ancestry(run: RunScope): RunScope[] {
  return run.parent ? [run, ...ancestry(run.parent)] : [run];
}

/** The session's logged values whose keys have one of these prefixes. */
export function valuesUnder<Value = Json>(run: RunScope, ...prefixes: readonly string[]): [string, Value][] {
  const found: [string, Value][] = [];
  for (const [key, value] of run.view.values) {
    if (prefixes.some((prefix) => key.startsWith(prefix))) found.push([key, value as Value]);
  }
  return found;
}

export function stateChange(key: string, value: object | string | null): StateChanged {
  return { type: "state_changed", state: { [key]: value as Json } };
}
