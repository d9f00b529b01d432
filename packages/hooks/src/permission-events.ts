import { type Approval, isRecord, type JsonObject, type PermissionDecided, type RunScope } from "@halyard/core";
import type { AskAnswer, AskInput, ToolCall } from "@halyard/tools";
import { contextsOf } from "./answer.js";
import { type Dispatcher, halt } from "./dispatcher.js";
import { denialOf } from "./pre-tool-use.js";
import { queued } from "./queued.js";
import { hooksForCall, shownInput, toolFields } from "./tool-fields.js";

/** PermissionRequest, and Notification if the question goes on to a person. */
export async function permissionRequest(
  dispatcher: Dispatcher,
  { call, verdict, approval }: AskInput,
  run: RunScope,
): Promise<AskAnswer | undefined> {
  const { permissionMode, allowRuleProblem } = dispatcher.services;
  const mode = permissionMode(run);
  if (mode === "dontAsk") return undefined;
  const hooks = await hooksForCall(dispatcher, "PermissionRequest", call);
  const fields = { ...toolFields(call, run), permission_suggestions: suggestions(approval.suggestedRules ?? []) };
  const answers = await dispatcher.run(hooks, run, "PermissionRequest", fields, call.context.signal);
  const decisions = answers.flatMap(({ specific }) => specific?.decision ?? []);

  const refusal = decisions.find((decision) => decision.behavior === "deny");
  if (refusal) {
    const message = refusal.message || "A hook denied it.";
    if (refusal.interrupt) halt(run, message);
    return { behavior: "deny", message, source: "hook" };
  }
  const denial = denialOf(answers);
  if (denial) return { behavior: "deny", message: denial.reason, source: denial.source };

  const consents = decisions.filter((decision) => decision.behavior === "allow");
  if (!verdict.needsPerson && (consents.length > 0 || answers.some((answer) => answer.approval))) {
    const updatedInput = consents.findLast((consent) => consent.updatedInput)?.updatedInput;
    const rules = consents.flatMap(({ updatedPermissions }) => updatedPermissions ?? []).flatMap(allowRules);
    for (const rule of rules) {
      const problem = allowRuleProblem(rule);
      if (problem) throw new TypeError(`the rule that a hook would save, ${JSON.stringify(rule)}, ${problem}`);
    }
    return { behavior: "allow", updatedInput, saveRules: rules.length > 0 ? rules : undefined, source: "hook" };
  }
  // The classifier comes next, and may leave nothing to tell anyone.
  if (mode !== "auto" || verdict.needsPerson) notifyOf(dispatcher, approval, run);
  return undefined;
}

const notifiedApprovals = (): Set<string> => new Set();

/** Says that a person is needed, unless this run has already said so. */
export function notifyOf(dispatcher: Dispatcher, { id, summary }: Approval, run: RunScope): void {
  const notified = run.local(notifiedApprovals, notifiedApprovals);
  if (notified.has(id)) return;
  notified.add(id);
  const message = `Approval is needed: ${summary}`;
  dispatcher.announce(run, "Notification", { notification_type: "permission_prompt", title: "Approval", message });
}

function suggestions(rules: readonly string[]): JsonObject[] {
  if (rules.length === 0) return [];
  const parts = rules.map((rule) => {
    const [, toolName = rule, ruleContent] = /^([^(]+)\((.*)\)$/s.exec(rule) ?? [];
    return { toolName, ruleContent };
  });
  return [{ type: "addRules", rules: parts, behavior: "allow", destination: "session" }];
}

function allowRules(update: JsonObject): string[] {
  if (update.type !== "addRules" || update.behavior !== "allow" || !Array.isArray(update.rules)) return [];
  return update.rules
    .filter(isRecord)
    .map(({ toolName, ruleContent }) => (ruleContent ? `${toolName}(${ruleContent})` : String(toolName)));
}

/** There is no `call` if it was put to a person before a pause. */
export async function permissionDenied(
  dispatcher: Dispatcher,
  { toolName, toolUseId, reason }: PermissionDecided,
  call: ToolCall | undefined,
  run: RunScope,
): Promise<void> {
  const input = call?.input ?? run.view.call(toolUseId)?.approvals[0]?.input ?? {};
  const fields = { tool_name: toolName, tool_input: shownInput(toolName, input, run), tool_use_id: toolUseId, reason };
  const hooks = call
    ? await hooksForCall(dispatcher, "PermissionDenied", call)
    : dispatcher.matchingFields(run, "PermissionDenied", fields);
  const answers = await dispatcher.run(hooks, run, "PermissionDenied", fields);
  const mayRetry = answers.some(({ specific }) => specific?.retry);
  const notes = [
    ...contextsOf(answers),
    ...(mayRetry ? [`A hook says that you may try the ${toolName} call again.`] : []),
  ];
  if (notes.length > 0) await run.append(...notes.map((text) => queued(run, text)));
}
