import type {
  AgentBackend,
  AgentDefinition,
  AgentLimits,
  AgentType,
  ChildControls,
  ChildRequest,
  Subagents,
  WorktreeSettings,
} from "@halyard/agents";
import {
  afterRun,
  andThen,
  beforeRun,
  beforeStop,
  delegate,
  type Extension,
  type HandlerIndex,
  indexHandlers,
  inventory,
  isRecord,
  load,
  on,
  PERMISSION_MODES,
  promptSections,
  type RunScope,
  type RunSummary,
} from "@halyard/core";
import { modeOf } from "@halyard/permissions";
import { tools } from "@halyard/tools";
import type { Feature, Wiring } from "../feature.js";
import {
  boolean,
  type Checks,
  count,
  effort,
  is,
  listOf,
  name,
  oneOf,
  recordOf,
  shape,
  text,
  withMethods,
  withoutFunctions,
} from "../option-checks.js";
import { runProjects } from "./project.js";
import { preloadSkills } from "./skills.js";

export interface AgentsOptions {
  /** Types of subagent, by name. Even `{}` brings the Agent tool, with the built-in types. */
  readonly agents?: Readonly<Record<string, AgentDefinition>> | undefined;
  readonly agentLimits?: AgentLimits | undefined;
  /** Where subagents run. Default: in this process. */
  readonly agentBackend?: AgentBackend | undefined;
  /** What new worktrees get. Even `{}` brings EnterWorktree and ExitWorktree. */
  readonly worktrees?: WorktreeSettings | undefined;
}

export interface AgentsMethods {
  /** For a backend's worker: runs a child of another process's agent, which has the same options and store. */
  runSubagent(request: ChildRequest, controls?: ChildControls): Promise<RunSummary>;
}

const plainData = withoutFunctions("may be logged or sent to a worker, so it cannot hold a function");

const definition = shape(
  {
    description: name,
    prompt: text,
    tools: listOf(name),
    disallowedTools: listOf(name),
    readOnly: boolean,
    model: name,
    effort,
    permissionMode: oneOf(...PERMISSION_MODES),
    maxTurns: count,
    skills: listOf(name),
    mcpServers: listOf((value, path) => (isRecord(value) ? plainData : name)(value, path)),
    hooks: plainData,
    memory: oneOf("user", "project", "local"),
    background: boolean,
    isolation: oneOf("worktree"),
  } satisfies Checks<AgentDefinition>,
  ["description", "prompt"],
);

const routes = listOf(
  is(
    'a path inside the repository, such as "node_modules"',
    (route) =>
      typeof route === "string" && /[^./\\]/.test(route) && !/^([/\\~]|\w:)|(^|[/\\])\.\.([/\\]|$)/.test(route),
  ),
);

export const agents: Feature<AgentsOptions, AgentsMethods> = {
  checks: {
    agents: recordOf(definition),
    agentLimits: shape({ maxDepth: count, maxConcurrent: count, maxTurns: count } satisfies Checks<AgentLimits>),
    agentBackend: withMethods("a backend, with a `run` method", "run"),
    worktrees: shape({ link: routes, copy: routes } satisfies Checks<WorktreeSettings>),
  },
  async extensions(wiring) {
    const handlers = [on(delegate, async (order, run) => (await wiring.shared(subagentsOf)).delegate(order, run))];
    return [{ name: "delegate", handlers }, ...(await agentTool(wiring)), ...(await worktreeTools(wiring))];
  },
  methods: (wiring) => ({
    runSubagent: async (request, controls = {}) => (await wiring.shared(subagentsOf)).runAlone(request, controls),
  }),
};

async function agentTool(wiring: Wiring): Promise<Extension[]> {
  const { agents: types, coordinator } = wiring.options;
  if (types || coordinator !== undefined) return [await extensionOf(wiring)];
  const projects = await wiring.shared(runProjects);
  if (!projects) return [];
  // The first run that has agent files loads it, for all runs.
  let loaded: HandlerIndex | undefined;
  const wake = async (run: RunScope): Promise<void> => {
    if (!loaded && projects.of(run).agents.length > 0) loaded = indexHandlers([await wiring.shared(extensionOf)]);
  };
  const relays = [tools, promptSections, inventory, beforeRun, beforeStop, afterRun].map(({ name: point }) => ({
    point,
    handle: (...args: unknown[]) => loaded?.<(...args: unknown[]) => unknown>({ name: point })[0]?.(...args),
  }));
  return [{ name: "agents", handlers: [on(load, wake), ...relays] }];
}

async function extensionOf(wiring: Wiring): Promise<Extension> {
  return (await import("@halyard/agents")).agentsExtension(await wiring.shared(subagentsOf));
}

async function worktreeTools(wiring: Wiring): Promise<Extension[]> {
  if (!wiring.options.worktrees) return [];
  return [(await import("@halyard/agents")).worktreeTools((await wiring.shared(subagentsOf)).worktrees)];
}

export async function subagentsOf(wiring: Wiring): Promise<Subagents> {
  const { options, hub } = wiring;
  const [{ Subagents }, projects] = await Promise.all([import("@halyard/agents"), wiring.shared(runProjects)]);
  const inCode = Object.entries(options.agents ?? {}).flatMap(([key, type]) =>
    type ? { ...type, name: key, source: "option", isTrusted: true } : [],
  );
  return new Subagents({
    backend: options.agentBackend,
    limits: { ...options.agentLimits, maxTurns: options.agentLimits?.maxTurns ?? options.maxTurns },
    worktrees: options.worktrees,
    maxBudgetUsd: options.maxBudgetUsd,
    spawn: async (spec) => (await import("@halyard/coding")).spawnLocal(spec),
    agentTypes(run) {
      // The reader has checked the fields that are plain text here.
      const inFiles = (projects?.of(run).agents ?? []) as readonly AgentType[];
      return inFiles.length === 0 ? options.agents && inCode : [...inCode, ...inFiles];
    },
    runChild: (child) => hub.runChild(child),
    standIn: (session, layer, work) => hub.rehearse(session, work, [layer]),
    isTrusted: (run) => projects?.of(run).isTrusted ?? options.trustProject === true,
    hasTool: (toolName, run) => andThen(wiring.tools.find(toolName, run), (tool) => tool !== undefined),
    permissionMode: (run) => modeOf(run),
    preloadSkills: (names, run) => preloadSkills(wiring, names, run),
    userFolder: (run) => (options.settingSources?.includes("user") ? projects?.of(run).roots.user : undefined),
    async memoryIn(folder) {
      const [{ longTermMemory }, { readFrontmatter }] = await Promise.all([
        import("@halyard/memory"),
        import("@halyard/project"),
      ]);
      return longTermMemory({ folderOf: () => folder, readFrontmatter, extract: false });
    },
  });
}
