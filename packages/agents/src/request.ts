import { hash } from "node:crypto";
import { configOf, type Effort, type RequestSettings, type RunScope } from "@halyard/core";
import { type AgentType, BUILT_IN_TYPES, DEFAULT_AGENT_TYPE, FORK } from "./agent-type.js";
import type { ChildRequest } from "./backend.js";
import type { SubagentHost } from "./host.js";
import { ancestry, lineageOf } from "./lineage.js";

const DEFAULT_MAX_DEPTH = 3;

/** What a caller says of the child that it wants. The rest follows from the parent's run. */
export interface ChildOrder
  extends Pick<ChildRequest, "prompt" | "description" | "name" | "extraTools" | "options" | "outputSchema"> {
  /** The same key gives the same child, which is how a parent finds it again after a crash. */
  readonly key: string;
  /** Default: "general-purpose". */
  readonly agentType?: string | undefined;
  readonly model?: string | undefined;
  readonly effort?: Effort | undefined;
  readonly isolation?: "worktree" | undefined;
  readonly maxTurns?: number | undefined;
  /** Narrows the type's tools. */
  readonly tools?: readonly string[] | undefined;
}

/** A host can replace a built-in type, and a project that it does not trust cannot. */
function rank({ source, isTrusted }: AgentType): number {
  return source === "managed" ? 0 : isTrusted ? 1 : 2;
}

/** The strongest of each name, in the order of their names. They hold for a whole tree of runs. */
export function typesOf(host: SubagentHost, run: RunScope): readonly AgentType[] {
  return run.root.local(typesOf, (root) => {
    const weakestFirst = [...(host.agentTypes(root) ?? []), ...BUILT_IN_TYPES]
      .sort((a, b) => rank(a) - rank(b))
      .reverse();
    const byName = new Map(weakestFirst.map((type) => [type.name, type]));
    return [...byName.values()].sort((a, b) => (a.name < b.name ? -1 : 1));
  });
}

function typeNamed(host: SubagentHost, name: string, run: RunScope): AgentType {
  const types = typesOf(host, run);
  const type = types.find((candidate) => candidate.name === name);
  if (type) return type;
  throw new Error(`There is no agent type "${name}". The types are: ${types.map((known) => known.name).join(", ")}.`);
}

export function mayNest({ limits }: SubagentHost, depth = 0): boolean {
  return depth < (limits?.maxDepth ?? DEFAULT_MAX_DEPTH);
}

export function requestFor(host: SubagentHost, order: ChildOrder, run: RunScope): ChildRequest {
  const { key, agentType = DEFAULT_AGENT_TYPE, prompt, description, name, extraTools, outputSchema, tools } = order;
  const { session, view } = run;
  const type = typeNamed(host, agentType, run);
  const { depth = 0, toolLimits = [], isFork, withoutHooks } = lineageOf(run);
  if (type === FORK && isFork) throw new Error("You are a fork, and a fork cannot fork again. Do this part yourself.");
  const { isolation = type.isolation, maxTurns = type.maxTurns ?? host.limits?.maxTurns } = order;
  const id = `agent-${hash("sha256", `${session.id}\n${key}`).slice(0, 20)}`;
  return {
    id,
    parentId: session.id,
    tenant: session.tenant,
    requestId: id,
    prompt,
    description,
    name,
    definition: isolation === type.isolation && maxTurns === type.maxTurns ? type : { ...type, isolation, maxTurns },
    settings: settingsFor(type, order, run),
    cwd: view.cwd,
    context: view.setup?.context,
    permissions: view.setup?.permissions,
    inherited: {
      depth: depth + 1,
      mode: host.permissionMode(run),
      deny: deniesOf(run),
      toolLimits: tools ? [...toolLimits, { tools }] : toolLimits,
    },
    extraTools,
    options: { ...(withoutHooks && { withoutHooks }), ...order.options },
    outputSchema,
    forkedAt: type === FORK ? forkPoint(run) : undefined,
  };
}

/** The reply whose calls are open, or between replies the latest entry. */
function forkPoint({ view }: RunScope): number {
  return view.openCalls.length > 0 && view.lastReply ? view.lastReply.seq : view.seq;
}

function settingsFor(type: AgentType, order: ChildOrder, run: RunScope): RequestSettings {
  const current = { ...run.settings, ...run.view.run?.settings };
  // Another model or effort would forfeit the parent's cache, and with it the point of a fork.
  if (type === FORK) return current;
  const wanted = order.model ?? type.model ?? (run.env.CLAUDE_CODE_SUBAGENT_MODEL || "inherit");
  const model = run.deps.resolveModel(wanted, current.model);
  return { ...run.settings, model, effort: order.effort ?? type.effort ?? current.effort };
}

export function deniesOf(run: RunScope): string[] {
  const denies = new Set<string>();
  for (const scope of ancestry(run)) {
    for (const source of [scope.view.setup, ...configOf(scope)]) {
      for (const rule of source?.permissions?.deny ?? []) denies.add(rule);
    }
  }
  return [...denies];
}
