import { abortable, deferred, EFFORT_LEVELS, type RunScope } from "@halyard/core";
import { type AnyTool, defineTool, suspend, toolResult } from "@halyard/tools";
import { DEFAULT_AGENT_TYPE } from "./agent-type.js";
import { answersUnder, raised } from "./approvals.js";
import { type ChildShape, shapeChild } from "./points.js";
import { dataOf, reportOf } from "./report.js";
import type { Subagents } from "./subagents.js";
import { AGENT_TOOL, mayStart } from "./tool-limits.js";
import { WORKTREE_KEY_PREFIX } from "./worktrees/worktrees.js";

const DESCRIPTION = `Hands a task to a subagent, which works in a context of its own and returns one report. \
Use it for work that would fill your context with detail, or that can go on in parallel: calls in one reply run together. \
Do small things yourself.

Unless it is a fork, it knows nothing of this conversation, so give it the goal, what you already know, and what to \
report. The user does not see its report.`;

export function agentTool(subagents: Subagents): AnyTool {
  return defineTool({
    name: AGENT_TOOL,
    aliases: ["Task"],
    description: DESCRIPTION,
    inputSchema: {
      type: "object",
      properties: {
        description: { type: "string", maxLength: 200, description: "The task in a few words, for displays" },
        prompt: { type: "string", pattern: "\\S", description: "The whole task" },
        subagent_type: { type: "string", description: `Default: ${DEFAULT_AGENT_TYPE}` },
        model: { type: "string", enum: ["haiku", "sonnet", "opus", "fable", "inherit"] },
        effort: { type: "string", enum: EFFORT_LEVELS },
        run_in_background: {
          type: "boolean",
          description: "Go on at once. Its report comes later, in a <task-notification>",
        },
        name: { type: "string", pattern: "^[\\w-]{1,64}$", description: "What to address a background agent by" },
        isolation: {
          type: "string",
          enum: ["worktree"],
          description: "Work in a git worktree of its own, which starts from the latest commit",
        },
      },
      required: ["description", "prompt"],
    },
    // Plan mode flows down, so there a child can change nothing.
    isReadOnly: (_, { run }) => subagents.host.permissionMode(run) === "plan",
    isClearable: false,
    isConcurrencySafe: true,
    isResumable: true,
    alwaysLoad: true,
    touches: ({ subagent_type = DEFAULT_AGENT_TYPE }) => ({ subject: subagent_type }),
    renderToolUseMessage: ({ subagent_type = AGENT_TOOL, description }) => `${subagent_type}: ${description}`,
    validateInput: ({ subagent_type = DEFAULT_AGENT_TYPE }, { run }) =>
      mayStart(subagent_type, run) ? undefined : `You may not start an agent of the type "${subagent_type}".`,

    async call(input, { run, signal, state, toolUseId, idempotencyKey, progress }) {
      await replyLogged(run, signal);
      const { description, prompt, subagent_type: agentType, model, effort, name, isolation } = input;
      const order = { key: idempotencyKey, description, prompt, agentType, model, effort, name, isolation };
      const asked = subagents.requestFor(order, run);
      const wantsBackground = asked.definition.background === true || input.run_in_background === true;
      const { request, isBackground } = await shaped({ request: asked, isBackground: wantsBackground }, run);
      const { id: agentId } = request;
      if (isBackground) {
        await subagents.background(run).start(request, toolUseId);
        const content =
          `Started ${agentId} in the background. Its report will come in a <task-notification>: go on with other ` +
          "work, or end your reply to wait for it. TaskOutput shows its progress, and TaskStop stops it.";
        return toolResult({ content, data: { agentId, agentType: request.definition.name, status: "running" } });
      }

      const onProgress = (summary: string): void => progress({ agentId, summary });
      const answered = { ...request, answers: answersUnder(toolUseId, run) };
      const outcome = await subagents.run(answered, run, { signal, onProgress });
      if (outcome.summary.status === "paused") return suspend(raised(outcome.summary));
      if (request.definition.isolation) state.set(WORKTREE_KEY_PREFIX + agentId, null);
      const isError = outcome.summary.status !== "completed";
      return toolResult({ content: reportOf(outcome), isError, data: dataOf(request, outcome) });
    },
  });
}

/** A read-only call may start while its reply still streams, and may yet be discarded. A child must not. */
async function replyLogged(run: RunScope, signal: AbortSignal): Promise<void> {
  if (run.view.openCalls.length > 0) return;
  const logged = deferred();
  const unsubscribe = run.subscribe(({ type }) => type === "message" && logged.resolve());
  await abortable(logged.promise, signal).finally(unsubscribe);
}

async function shaped(first: ChildShape, run: RunScope): Promise<ChildShape> {
  let shape = first;
  for (const handle of run.handlers(shapeChild)) shape = { ...shape, ...(await handle(shape, run)) };
  return shape;
}
