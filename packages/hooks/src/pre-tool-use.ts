import { isDeepStrictEqual } from "node:util";
import { type RunScope, reminderBlock } from "@halyard/core";
import { type BeforeToolAnswer, compileSchema, type ToolCall, type Verdict } from "@halyard/tools";
import { type Answer, blockOf, capped, contextsOf } from "./answer.js";
import type { Hook } from "./config.js";
import type { Dispatcher } from "./dispatcher.js";
import { isAsync } from "./run-hook.js";
import { hooksForCall, shownInput, toolFields } from "./tool-fields.js";

const EVENT = "PreToolUse";

/**
 * After a rewrite the other hooks run again, so that no guard is passed by an input that it never saw.
 * Each hook gets one rewrite, which bounds the rounds.
 */
export async function preToolUse(
  dispatcher: Dispatcher,
  first: ToolCall,
  run: RunScope,
): Promise<BeforeToolAnswer | undefined> {
  const rewriters = new Set<Hook>();
  let latest: { readonly hook: Hook; readonly answer: Answer } | undefined;
  for (let call = first; ; ) {
    const matched = await hooksForCall(dispatcher, EVENT, call);
    if (matched.length === 0 && !latest) return undefined;
    const fields = toolFields(call, run);
    const fire = (hooks: Hook[]): Promise<Answer[]> => dispatcher.run(hooks, run, EVENT, fields, call.context.signal);
    const hooks = matched.filter((hook) => !isAsync(hook) && hook !== latest?.hook);
    const fresh = await fire(hooks);
    const answers = latest ? [latest.answer, ...fresh] : fresh;

    const index = fresh.findIndex(({ specific }, at) => {
      const input = !rewriters.has(hooks[at] as Hook) && specific?.updatedInput;
      return input && !isDeepStrictEqual(shownInput(call.tool.name, input, run), fields.tool_input);
    });
    const [hook, answer] = [hooks[index], fresh[index]];
    const input = answer?.specific?.updatedInput;
    const verdict = verdictOf(answers);
    if (!hook || !input || verdict?.behavior === "deny") {
      await fire(matched.filter(isAsync));
      return { input: latest && call.input, verdict, attachments: contextsOf(answers).map(reminderBlock) };
    }

    const parsed = await (await compileSchema(call.tool.inputSchema)).parse(structuredClone(input));
    // The pipeline refuses it, and tells the model why.
    if (parsed.problems !== undefined) return { input };
    call = { ...call, input, value: parsed.value };
    rewriters.add(hook);
    latest = { hook, answer };
  }
}

/** Deny, then defer, then ask, then allow. */
function verdictOf(answers: readonly Answer[]): Verdict | undefined {
  const denial = denialOf(answers);
  if (denial) return { behavior: "deny", ...denial };
  for (const decision of ["defer", "ask"]) {
    const said = answers.find(({ specific }) => specific?.permissionDecision === decision)?.specific;
    if (!said) continue;
    const reason = capped(said.permissionDecisionReason) ?? "A hook asks for approval.";
    return { behavior: "ask", reason, source: "hook", needsPerson: true, pauses: decision === "defer" };
  }
  const reason = answers.find(({ approval }) => approval !== undefined)?.approval;
  return reason === undefined ? undefined : { behavior: "allow", reason, source: "hook" };
}

/** Tells a hook that said no from one that broke. */
export function denialOf(answers: readonly Answer[]): Pick<Verdict, "reason" | "source"> | undefined {
  const deliberate = blockOf(answers.filter(({ hasFailed }) => !hasFailed)) ?? answers.find(({ halt }) => halt)?.halt;
  if (deliberate !== undefined) return { reason: deliberate, source: "hook" };
  const failure = blockOf(answers);
  if (failure === undefined) return undefined;
  return { reason: `A guard is broken, so the call could not be checked. ${failure}`, source: "hook_error" };
}
