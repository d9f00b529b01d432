import { type Awaitable, andThen, copyJson, type JsonObject, messageOf } from "@halyard/core";
import { brokenGuard, checked, flagOf } from "./authorization.js";
import { callContext } from "./context.js";
import type { PendingCall } from "./pending-call.js";
import { beforeTool, type ToolCall, type Verdict } from "./points.js";
import type { ToolRegistry } from "./registry.js";
import type { Tool } from "./tool.js";

/** A call that cannot run, with what the model needs to correct itself. */
export interface Invalid {
  readonly problem: string;
}

export interface ValidCall extends ToolCall {
  readonly isConcurrencySafe: boolean;
}

const MAX_TOOL_NAMES_SHOWN = 50;

/** Step 1: finds the tool, and takes the input through its schema. */
export function parseCall(pending: PendingCall, registry: ToolRegistry): Awaitable<ValidCall | Invalid> {
  const { block, run } = pending;
  return andThen(registry.find(block.name, run), (tool): Awaitable<ValidCall | Invalid> => {
    if (!tool) return unknownTool(pending, registry);
    const inputError = run.view.lastReply?.inputErrors?.[block.id];
    if (inputError === undefined) return withInput(pending, tool, pending.latestInput, registry);
    return {
      problem: `The input could not be read: ${inputError}. Call ${tool.name} again with one valid JSON object.`,
    };
  });
}

async function unknownTool({ block, run }: PendingCall, registry: ToolRegistry): Promise<Invalid> {
  const names = (await registry.available(run)).slice(0, MAX_TOOL_NAMES_SHOWN).map(({ name }) => name);
  return { problem: `There is no tool named "${block.name}". The tools are: ${names.sort().join(", ")}.` };
}

/** The call with this input, which may be the model's or a replacement. */
export async function withInput(
  pending: PendingCall,
  tool: Tool,
  input: JsonObject,
  registry: ToolRegistry,
): Promise<ValidCall | Invalid> {
  const { block, run, signal, stateChanges } = pending;
  try {
    // The tool gets a copy, so that it cannot change history.
    const parsed = await andThen(registry.definitions.schemaOf(tool), (schema) => schema.parse(copyJson(input)));
    if (parsed.problems !== undefined) {
      return {
        problem: `The input does not fit the schema of ${tool.name}:\n${parsed.problems}\nFix it and call again.`,
      };
    }
    const call = { tool, value: parsed.value, context: callContext(block, run, signal, stateChanges) };
    const isReadOnly = flagOf(call, "isReadOnly") ?? false;
    const isConcurrencySafe = flagOf(call, "isConcurrencySafe") ?? isReadOnly;
    return { id: block.id, input, isReadOnly, isConcurrencySafe, ...call };
  } catch (error) {
    return { problem: `The input could not be checked: ${messageOf(error)}` };
  }
}

/** Step 2: the tool's own checks. */
export async function validated(call: ValidCall | Invalid): Promise<ValidCall | Invalid> {
  if ("problem" in call || !call.tool.validateInput) return call;
  try {
    const problem = await call.tool.validateInput(call.value, call.context);
    if (problem === undefined) return call;
    return { problem: typeof problem === "string" ? problem : "validateInput must return a message or nothing." };
  } catch (error) {
    return { problem: messageOf(error) };
  }
}

/** Step 3: each handler sees the input that those before it left, and may give a verdict. */
export async function screened(
  pending: PendingCall,
  first: ValidCall,
  registry: ToolRegistry,
): Promise<{ readonly call: ValidCall; readonly verdicts: readonly Verdict[] } | Invalid> {
  const { run } = pending;
  const verdicts: Verdict[] = [];
  let call = first;
  try {
    for (const handle of run.handlers(beforeTool)) {
      const given = handle(call, run);
      const answer = given && (await given);
      if (!answer) continue;
      pending.attachments.push(...(answer.attachments ?? []));
      if (answer.verdict) verdicts.push(checked(answer.verdict));
      if (answer.verdict?.behavior === "deny") break;
      if (!answer.input) continue;
      const rewritten = await validated(await withInput(pending, call.tool, copyJson(answer.input), registry));
      if ("problem" in rewritten) return { problem: `The host rewrote the input. ${rewritten.problem}` };
      call = rewritten;
    }
  } catch (error) {
    verdicts.push(brokenGuard(error));
  }
  return { call, verdicts };
}

/** The call in a line. */
export function summaryOf({ tool, value }: ToolCall): string {
  try {
    return String(tool.renderToolUseMessage?.(value) ?? tool.name).toWellFormed();
  } catch {
    // Wording is no reason to fail a call, and approvals carry the input as well.
    return tool.name;
  }
}
