import { isRecord, isToolUse, type Json, type RunScope, reminderBlock, textOf } from "@halyard/core";
import { type AfterToolAnswer, type AfterToolInput, type ToolResult, toolResult } from "@halyard/tools";
import { blockOf, contextsOf } from "./answer.js";
import { type Dispatcher, halt } from "./dispatcher.js";
import { hooksForCall, shownInput, toolFields } from "./tool-fields.js";

export async function postToolUse(
  dispatcher: Dispatcher,
  { call, result, durationMs }: AfterToolInput,
  run: RunScope,
): Promise<AfterToolAnswer | undefined> {
  const event = result.isError ? "PostToolUseFailure" : "PostToolUse";
  const hooks = await hooksForCall(dispatcher, event, call);
  if (hooks.length === 0) return undefined;
  const outcome = result.isError
    ? { error: textOf(result.content, "\n"), is_interrupt: call.context.signal.aborted }
    : { tool_response: responseOf(result) };
  const answers = await dispatcher.run(hooks, run, event, {
    ...toolFields(call, run),
    ...outcome,
    duration_ms: durationMs,
  });

  const failure = answers.find(({ hasFailed }) => hasFailed);
  if (failure)
    return { result: { content: `The tool ran, but its result is withheld. ${failure.block}`, isError: true } };
  const feedback = blockOf(answers);
  const notes = [
    ...contextsOf(answers),
    ...(feedback ? [`A hook objects to the ${call.tool.name} call: ${feedback}`] : []),
  ];
  const output = answers
    .map(({ specific }) => specific?.updatedToolOutput ?? specific?.updatedMCPToolOutput)
    .findLast((one) => one !== undefined);
  return {
    attachments: notes.map(reminderBlock),
    result: output === undefined ? undefined : rewritten(result, output),
  };
}

function responseOf({ content, data, unloggedData }: ToolResult): Json {
  if (isRecord(data) || isRecord(unloggedData)) return { ...(data as object), ...(unloggedData as object) };
  return data ?? (content as Json);
}

/** The old `data` is dropped, since it may hold what the hook took out. */
function rewritten({ isError }: ToolResult, output: Json): ToolResult {
  const isShellResponse = isRecord(output) && typeof output.stdout === "string";
  const content = isShellResponse ? [output.stdout, output.stderr].filter(Boolean).join("\n") : output;
  return toolResult({ content, isError });
}

/** Fires once the results of a reply are all in, which is so until the next request starts. Gives the contexts. */
export async function postToolBatch(dispatcher: Dispatcher, run: RunScope): Promise<string[]> {
  const { view } = run;
  const reply = view.run?.lastReply;
  const hooks = reply?.attempt === view.attempt ? dispatcher.matchingFields(run, "PostToolBatch", {}) : [];
  const blocks = hooks.length > 0 ? reply?.message.content.filter(isToolUse) : undefined;
  if (!blocks?.length) return [];
  const calls = blocks.map(({ id, name, input }) => {
    const { started, finished } = view.call(id) ?? {};
    const tool_input = shownInput(name, started?.input ?? input, run);
    return { tool_name: name, tool_input, tool_use_id: id, tool_response: finished?.content as Json };
  });
  const answers = await dispatcher.run(hooks, run, "PostToolBatch", { tool_calls: calls });
  const block = blockOf(answers);
  if (block !== undefined) halt(run, block);
  return contextsOf(answers);
}
