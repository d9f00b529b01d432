import { existsSync } from "node:fs";
import type { EntryDraft, Extension, PromptSection, RunScope } from "@halyard/core";
import { afterRun, andThen, beforeRun, beforeStop, inventory, on, promptSections, reminder } from "@halyard/core";
import { backgroundTaskTools, tools } from "@halyard/tools";
import { agentTool } from "./agent-tool.js";
import { BILL_KEY_PREFIX } from "./bill.js";
import { lineageOf, stateChange, valuesUnder } from "./lineage.js";
import { offersAgents } from "./points.js";
import type { Subagents } from "./subagents.js";
import { AGENT_TOOL, mayStart } from "./tool-limits.js";
import { WORKTREE_KEY_PREFIX } from "./worktrees/worktrees.js";

const MAX_DESCRIPTION_CHARS = 2000;
const NO_TOOLS = [] as const;

/** Offers the Agent tool, and sees that no run ends with a child unaccounted for. */
export function agentsExtension(subagents: Subagents): Extension {
  const { host } = subagents;
  const ownTools = [agentTool(subagents), ...backgroundTaskTools];
  const isOffered = (run: RunScope): boolean =>
    host.agentTypes(run) !== undefined || run.handlers(offersAgents).some((offers) => offers(run));

  function listing(run: RunScope): string {
    const lines = subagents
      .types(run)
      .filter(({ name }) => mayStart(name, run))
      .map(({ name, description }) => `- ${name}: ${description.slice(0, MAX_DESCRIPTION_CHARS)}`);
    // Descriptions come from files, and must not close the reminder that they stand in.
    return `Values of subagent_type for the Agent tool:\n${lines.join("\n").replace(/<(?=\/?system-reminder)/gi, "‹")}`;
  }
  const render: PromptSection["render"] = (run) =>
    andThen(isOffered(run) && host.hasTool(AGENT_TOOL, run), (hasTool) => (hasTool ? listing(run) : undefined));
  const sections: PromptSection[] = [{ name: "agent types", placement: "reminder", refresh: "run", render }];

  async function reattach(isResumed: boolean, run: RunScope): Promise<EntryDraft[]> {
    return [...(await subagents.background(run).open(isResumed)), ...(isResumed ? [] : strayWorktrees(run))];
  }

  return {
    name: "agents",
    handlers: [
      on(tools, (run) => (isOffered(run) ? ownTools : NO_TOOLS)),
      on(promptSections, (run) => (lineageOf(run).isFork ? [] : sections)),
      on(inventory, (run) => (isOffered(run) ? { agents: subagents.types(run).map(({ name }) => name) } : {})),
      on(beforeRun, ({ isNewSession, isResumed }, run) => (isNewSession ? undefined : reattach(isResumed, run))),
      on(beforeStop, (_, run) => subagents.background(run).wait()),
      on(afterRun, async (ending, run) => {
        const entries = await subagents.background(run).close(ending);
        await subagents.settled(run);
        const bills = ending.status === "paused" ? [] : valuesUnder(run, BILL_KEY_PREFIX);
        if (bills.length === 0) return entries;
        return [...entries, { type: "state_changed", state: Object.fromEntries(bills.map(([key]) => [key, null])) }];
      }),
    ],
  };
}

/** Those of children whose reports never came, as when a new prompt replaced a paused run. */
function strayWorktrees(run: RunScope): EntryDraft[] {
  return valuesUnder<string>(run, WORKTREE_KEY_PREFIX).flatMap(([key, path]) => [
    ...(existsSync(path) ? [reminder(`A subagent that did not finish has left its worktree at ${path}.`)] : []),
    stateChange(key, null),
  ]);
}
