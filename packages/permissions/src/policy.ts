import { type ConfigLayer, configOf, type PermissionMode } from "@halyard/core";
import type { AuthorizeInput, ToolCall, Touches, Verdict } from "@halyard/tools";
import { footprintOf, type LoadAnalysis } from "./footprint.js";
import { needsOf } from "./grants.js";
import { Places } from "./places.js";
import { printedByGit } from "./repositories.js";
import { restrictionOn } from "./restrictions.js";
import { type Rules, restrictsReads, type Source } from "./rule-book.js";
import { RuleList } from "./rule-list.js";
import { blockedOutside, criticalRemoval, planViolation, protectedWrite } from "./safeguards.js";
import type { Situation } from "./situation.js";

export interface Setting {
  readonly rules: Rules;
  readonly layers: readonly ConfigLayer[];
  readonly mode: PermissionMode;
  readonly loadAnalysis: LoadAnalysis;
}

/** What rules and mode say of a call, strictest first. Without an opinion, the tool's own verdict stands. */
export async function decide(
  { call, touches, byDefault }: AuthorizeInput,
  setting: Setting,
): Promise<Verdict | undefined> {
  const situation = await situationOf(call, touches, setting);
  const denied = restrictionOn(situation, "deny");
  if (denied?.isCertain) return { behavior: "deny", reason: denied.reason, source: "rule" };
  const blocked = blockedOutside(situation);
  if (blocked) return { behavior: "deny", reason: blocked, source: "rule" };
  const unplanned = planViolation(situation);
  if (unplanned) return { behavior: "deny", reason: unplanned, source: "mode" };

  const removal = criticalRemoval(situation);
  if (removal) return { behavior: "ask", reason: removal, source: "critical_removal", needsPerson: true };
  if (denied) return { behavior: "ask", reason: denied.reason, source: "rule", needsPerson: true };
  const asked = restrictionOn(situation, "ask");
  if (asked) return { behavior: "ask", reason: asked.reason, source: "rule" };
  if (situation.mode === "bypassPermissions") {
    return { behavior: "allow", reason: "The mode is bypassPermissions.", source: "mode" };
  }
  const guarded = protectedWrite(situation);
  if (guarded) return { behavior: "ask", reason: guarded, source: "protected_path" };
  return byDefault.behavior === "ask" ? answerDefault(byDefault, situation) : undefined;
}

function answerDefault(byDefault: Verdict, situation: Situation): Verdict {
  const needs = needsOf(situation);
  const lacking = needs.filter((need) => !need.isGranted);
  const granted = needs.filter((need) => need.isGranted);
  const decisive = granted.find(({ source }) => source !== "read_only") ?? granted[0];
  if (lacking.length === 0 && decisive) return { behavior: "allow", reason: decisive.reason, source: decisive.source };
  // Rules are offered only if saving them would spare this very question.
  const isCoverable = lacking.every(({ rules }) => rules);
  const suggestedRules = isCoverable ? [...new Set(lacking.flatMap(({ rules = [] }) => rules))] : undefined;
  const isCommand = situation.footprint.commandLines.length > 0;
  const reason = (isCommand ? lacking[0]?.reason : undefined) ?? byDefault.reason;
  return { ...byDefault, reason, suggestedRules, isDefault: true };
}

/** Whether one rule matches a call in the way that a deny would. Where that cannot be told, it does. */
export async function matchOneRule(rule: string, call: ToolCall, loadAnalysis: LoadAnalysis): Promise<boolean> {
  const { cwd, run } = call.context;
  const source: Source = { list: new RuleList([rule], "deny"), kind: "option", origin: "", cwd, root: cwd };
  if (source.list.needsPaths) source.list.compilePaths((await import("./path-rules.js")).PathRules);
  const touches = (await call.tool.touches?.(call.value, call.context)) ?? {};
  const rules = { allow: [], ask: [], deny: [source] };
  const situation = await situationOf(call, touches, { rules, layers: configOf(run), mode: "default", loadAnalysis });
  return restrictionOn(situation, "deny") !== undefined;
}

async function situationOf(call: ToolCall, touches: Touches, setting: Setting): Promise<Situation> {
  const { rules, layers, mode, loadAnalysis } = setting;

  const { run, cwd: given } = call.context;
  const places = Places.of(run);
  const footprint = await footprintOf(touches, given, places, loadAnalysis);
  const cwd = touches.realPath ? [given, await touches.realPath(given)] : places.formsOf(given);
  const workingDirectories = [...cwd, ...places.additionalDirectories(layers, given)];
  const printed = restrictsReads([...rules.deny, ...rules.ask]) ? await printedByGit(footprint, cwd, call.context) : [];
  return { call, touches, footprint, printed, rules, layers, mode, places, cwd, workingDirectories };
}
