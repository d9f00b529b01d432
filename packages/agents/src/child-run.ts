import {
  beforeRun,
  type ConfigLayer,
  configLayers,
  type EntryDraft,
  type Extension,
  type Handler,
  on,
  type PromptSection,
  pinnedKey,
  prepare,
  promptSections,
  type RunScope,
  type RunSummary,
  reachMilestone,
  reminder,
  userMessage,
} from "@halyard/core";
import type { ChildControls, ChildRequest } from "./backend.js";
import { cacheSharing, FORK_NOTICE, forkSeed } from "./fork.js";
import type { SubagentHost } from "./host.js";
import { runOptionsFor, valuesUnder } from "./lineage.js";
import { memoryFolderFor } from "./memory-folder.js";
import { failedSummary } from "./report.js";
import { mayNest } from "./request.js";
import { toolLimitHandlers } from "./tool-limits.js";
import { worktreeNotice } from "./worktrees/worktrees.js";

const BRIEFED_KEY = "agentBriefed";
/** A parent in one of these modes keeps its children in it. */
const BINDING_MODES = ["plan", "acceptEdits", "auto", "bypassPermissions"];

const ROLE =
  "You are a subagent: another agent gave you this task, and nobody can answer questions. It sees only your last " +
  "message, so make that a full report: what you found or did, and what you could not do.";

/** Turns a request into a run in this process. A failure is a summary like any other. */
export async function runChild(
  host: SubagentHost,
  request: ChildRequest,
  parent: RunScope,
  { signal, env, onEvent }: ChildControls,
  handlers: readonly Handler[] = [],
): Promise<RunSummary> {
  const { id, parentId, definition, forkedAt, cwd, context, permissions, settings } = request;
  const { prompt, requestId, outputSchema, answers } = request;
  let memory: Extension | undefined;
  try {
    if (definition.memory) {
      memory = await host.memoryIn(await memoryFolderFor(definition, parent, host.userFolder(parent)));
    }
    const own = { name: "subagent", handlers: [...childHandlers(host, request, parent), ...handlers] };
    return await host.runChild({
      id,
      parentId,
      parent,
      cwd,
      context,
      permissions,
      settings,
      prompt,
      requestId,
      outputSchema,
      answers,
      signal,
      env,
      onEvent,
      maxTurns: definition.maxTurns,
      extensions: memory ? [own, memory] : [own],
      options: runOptionsFor(request, memory !== undefined),
      seed: forkedAt === undefined ? undefined : await forkSeed(parent, id, forkedAt),
    });
  } catch (error) {
    return failedSummary(request, error);
  } finally {
    await memory?.close?.();
  }
}

/** The same in a process that does not hold the parent's run. */
export function runChildAlone(host: SubagentHost, request: ChildRequest, controls: ChildControls): Promise<RunSummary> {
  const { tenant, parentId, inherited, budgetUsd = Infinity } = request;
  const layer: ConfigLayer = { source: "agent", permissions: { deny: inherited.deny, defaultMode: inherited.mode } };
  const withinBudget = on(prepare, (_, { view }) =>
    (view.run?.charge.costUsd ?? 0) < budgetUsd
      ? undefined
      : { end: { status: "limit_reached", reason: "max_budget_usd" } },
  );
  return host.standIn({ tenant, id: parentId }, layer, (parent) => {
    // So that nothing is left with it for safe keeping, as a checkpoint would be.
    parent.hasEnded = true;
    return runChild(host, request, parent, controls, [withinBudget]);
  });
}

function childHandlers(host: SubagentHost, request: ChildRequest, parent: RunScope): Handler[] {
  const { definition, forkedAt, extraTools = [], worktree, inherited } = request;
  const layers = [layerFor(request), ...(worktree?.layers ?? [])];
  const sections: PromptSection[] = [
    { name: "subagent", placement: "static", render: () => `${definition.prompt}\n\n${ROLE}`.trim() },
  ];
  return [
    ...(forkedAt === undefined ? [on(promptSections, () => sections)] : cacheSharing(parent, forkedAt)),
    ...toolLimitHandlers(definition.memory ? [...extraTools, "Memory"] : extraTools, mayNest(host, inherited.depth)),
    on(configLayers, () => layers),
    on(beforeRun, (_, run) => (run.view.values.has(BRIEFED_KEY) ? undefined : briefing(host, request, parent, run))),
  ];
}

function layerFor({ definition, inherited, worktree }: ChildRequest): ConfigLayer {
  const { file, plugin, hooks, mcpServers = [], disallowedTools = [], permissionMode } = definition;
  const ownServers = mcpServers.filter((entry) => typeof entry !== "string");
  // An ancestor's rules start at its own directory, and must hold in the copy too.
  const deny = [...disallowedTools, ...(worktree ? inherited.deny : [])];
  // One that went without its worktree, in plan mode, must not start writing when its parent leaves that mode.
  const ownMode = definition.isolation && !worktree ? "plan" : permissionMode;
  const isBound = BINDING_MODES.includes(inherited.mode) && ownMode !== "plan";
  return {
    source: "agent",
    file,
    plugin,
    hooks,
    mcpServers: ownServers.length > 0 ? Object.assign({}, ...ownServers) : undefined,
    permissions: {
      deny: deny.length > 0 ? deny : undefined,
      defaultMode: isBound ? undefined : ownMode,
    },
  };
}

/** What a child is told and given before its first prompt. */
async function briefing(
  host: SubagentHost,
  { id, definition, worktree, forkedAt }: ChildRequest,
  parent: RunScope,
  run: RunScope,
): Promise<EntryDraft[]> {
  const { context } = await reachMilestone(run, "SubagentStart", { agent_id: id, agent_type: definition.name });
  const skills = definition.skills?.length ? await host.preloadSkills(definition.skills, run) : undefined;
  const place = worktree && worktreeNotice(worktree);
  const state = {
    [BRIEFED_KEY]: true,
    ...Object.fromEntries(valuesUnder(parent, "file:")),
    ...skills?.state,
    ...(place && { [pinnedKey("worktree")]: place }),
  };
  const notices = [forkedAt === undefined ? "" : FORK_NOTICE, place ?? "", ...context].filter(Boolean);
  return [
    ...notices.map((text) => reminder(text)),
    ...(skills?.content.length ? [userMessage(skills.content, "harness")] : []),
    { type: "state_changed", state },
  ];
}
