import type { AssistantMessage, Ending, InputAnswer, InputBlock, Json, RunScope, Transition } from "@halyard/core";
import { reminder, textBlock, textOf } from "@halyard/core";
import { blockOf, contextsOf } from "./answer.js";
import type { Dispatcher } from "./dispatcher.js";
import { notifyOf } from "./permission-events.js";
import { queued } from "./queued.js";

const STOP_BLOCKED = "stop_hook_blocking";

/** Claude Code's names, which existing matchers use. */
const FAILURE_NAMES: Readonly<Record<string, string>> = {
  rate_limited: "rate_limit",
  billing_failed: "billing_error",
};

export async function userPromptSubmit(
  dispatcher: Dispatcher,
  content: readonly InputBlock[],
  run: RunScope,
): Promise<InputAnswer | undefined> {
  if (run.parent) return undefined;
  const answers = await dispatcher.fire(run, "UserPromptSubmit", { prompt: textOf(content, "\n") });
  const block = blockOf(answers) ?? answers.find(({ halt }) => halt)?.halt;
  if (block !== undefined) return { block };
  const prompt = answers.findLast(({ specific }) => specific?.updatedPrompt !== undefined)?.specific?.updatedPrompt;
  const append = contextsOf(answers).map(reminder);
  if (prompt === undefined) return { append };
  return { append, content: [...content.filter(({ type }) => type !== "text"), textBlock(prompt)] };
}

export async function stop(
  dispatcher: Dispatcher,
  text: string,
  maxBlocks: number,
  run: RunScope,
): Promise<Transition | Ending | undefined> {
  // Counted over the whole run, or a tool call between two blocks would keep it going for ever.
  const blocks = run.view.run?.transitions[STOP_BLOCKED] ?? 0;
  const event = run.parent ? "SubagentStop" : "Stop";
  const agentType = run.parent && (run.view.run?.started.options?.agentType ?? "general-purpose");
  const fields = { agent_type: agentType, stop_hook_active: blocks > 0, last_assistant_message: text };
  const answers = await dispatcher.fire(run, event, fields);
  if (answers.length === 0 || answers.some(({ halt }) => halt !== undefined)) return undefined;

  const block = blockOf(answers);
  const contexts = contextsOf(answers);
  if (block === undefined) {
    if (contexts.length > 0) await run.append(...contexts.map((context) => queued(run, context)));
    return undefined;
  }
  if (blocks >= maxBlocks) {
    const message = `${event} hooks sent the model back ${blocks} times, and still object: ${block}`;
    return { status: "limit_reached", reason: "stop_hook_limit", message };
  }
  return {
    reason: STOP_BLOCKED,
    append: [...contexts, `A hook says that you are not done yet:\n${block}`].map(reminder),
  };
}

export function postModelReply(dispatcher: Dispatcher, reply: AssistantMessage, run: RunScope): void {
  const { content } = reply.message;
  const fields = { model: reply.model, stop_reason: reply.stopReason, text: textOf(content) };
  dispatcher.announce(run, "PostModelReply", { ...fields, content: content as Json, usage: { ...reply.usage } });
}

export async function runEnded(dispatcher: Dispatcher, ending: Ending, run: RunScope): Promise<void> {
  if (run.parent) return;
  if (ending.status === "failed" && ending.reason !== "prompt_blocked") {
    const fields = { error: FAILURE_NAMES[ending.reason] ?? ending.reason, error_details: ending.message };
    await dispatcher.fire(run, "StopFailure", fields);
  } else if (ending.status === "paused") {
    for (const approval of run.view.approvals) if (!approval.agentPath) notifyOf(dispatcher, approval, run);
  } else if (ending.status === "completed") {
    const message = "The agent is waiting for input.";
    dispatcher.announce(run, "Notification", { notification_type: "idle_prompt", title: "Done", message });
  }
}
