import { messageOf, type RunScope } from "@halyard/core";
import { authorize, type ToolCall, type Verdict } from "./points.js";
import type { Tool, ToolContext, ToolPermission } from "./tool.js";

const STRICTNESS = { allow: 0, ask: 1, deny: 2 } as const;

type Flag = "isReadOnly" | "isConcurrencySafe" | "isDestructive" | "requiresUserApproval" | "isClearable";

export function flagOf(
  call: { readonly tool: Tool; readonly value: unknown; readonly context: ToolContext },
  flag: Flag,
): boolean | undefined {
  const member = call.tool[flag];
  return typeof member === "function" ? member(call.value, call.context) : member;
}

/** The verdict on a call as things stand now, counting the `earlier` ones of before-tool handlers. Asks nobody. */
export async function judge(call: ToolCall, earlier: readonly Verdict[], run: RunScope): Promise<Verdict> {
  try {
    const { tool, value, context } = call;
    const byDefault = toolVerdict(call, tool.checkPermissions && (await tool.checkPermissions(value, context)));
    if (byDefault.behavior === "deny") return byDefault;
    const verdicts = [...earlier];
    const touches = tool.touches ? await tool.touches(value, context) : {};
    for (const handle of run.handlers(authorize)) {
      const given = handle({ call, touches, byDefault }, run);
      const verdict = given && (await given);
      if (verdict) verdicts.push(checked(verdict));
    }
    const opinions = verdicts.filter(({ isDefault }) => !isDefault);
    const verdict = opinions.length > 0 ? opinions.reduce(stricter) : (verdicts[0] ?? byDefault);
    if (verdict.behavior === "deny" || !flagOf(call, "requiresUserApproval")) return verdict;
    const reason = `${tool.name} always needs a person's approval.`;
    return { behavior: "ask", reason, source: "tool", needsPerson: true, pauses: verdict.pauses };
  } catch (error) {
    return brokenGuard(error);
  }
}

export function brokenGuard(error: unknown): Verdict {
  return { behavior: "deny", reason: `A permission check failed: ${messageOf(error)}`, source: "error" };
}

/** A typo in a guard must not read as consent. */
export function checked<Answer extends { readonly behavior: string }>(answer: Answer): Answer {
  if (Object.hasOwn(STRICTNESS, answer.behavior)) return answer;
  throw new TypeError(`its answer has the behavior ${JSON.stringify(answer.behavior)}, not "allow", "ask" or "deny"`);
}

function toolVerdict(call: ToolCall, own: ToolPermission | undefined): Verdict {
  const { tool } = call;
  if (own !== undefined) {
    const { behavior, message } = checked(own);
    return { behavior, reason: message ?? `The check of ${tool.name} itself says ${behavior}.`, source: "tool" };
  }
  return flagOf(call, "isDestructive")
    ? { behavior: "ask", reason: `${tool.name} is destructive.`, source: "tool" }
    : { behavior: "allow", reason: "Nothing restricts this tool.", source: "default" };
}

function stricter(a: Verdict, b: Verdict): Verdict {
  if (a.behavior !== b.behavior) return STRICTNESS[b.behavior] > STRICTNESS[a.behavior] ? b : a;
  return a.behavior === "ask"
    ? { ...b, ...a, needsPerson: a.needsPerson || b.needsPerson, pauses: a.pauses || b.pauses }
    : a;
}
