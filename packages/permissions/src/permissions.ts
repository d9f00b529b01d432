import { configOf, type Extension, load, on, type RunScope } from "@halyard/core";
import {
  type AuthorizeInput,
  answerAsk,
  authorize,
  hidePath,
  type ToolCall,
  type Touches,
  type Verdict,
  withholdTool,
} from "@halyard/tools";
import type { LoadAnalysis } from "./footprint.js";
import { history } from "./history.js";
import { modeOf } from "./mode.js";
import { isHidden } from "./places.js";
import type { Setting } from "./policy.js";
import { firstMatch, lacksPathMatcher, RuleBook } from "./rule-book.js";

/** Rules and modes, read from the run's configuration layers and its session. */
export function permissionPolicy(loadAnalysis: LoadAnalysis, { expectsSettings = false } = {}): Extension {
  const book = new RuleBook();
  let policy: typeof import("./policy.js") | undefined;

  async function decide(input: AuthorizeInput, setting: Setting, run: RunScope): Promise<Verdict | undefined> {
    policy ??= await import("./policy.js");
    if (!lacksPathMatcher(setting.rules)) return policy.decide(input, setting);
    await book.loadPathMatcher();
    return policy.decide(input, { ...setting, rules: book.rulesOf(run, setting.layers) });
  }

  return {
    name: "permissions",
    projections: [history],
    handlers: [
      // `hidePath` cannot wait for a library, and is asked before any call is judged. Settings files are still being read.
      on(load, (run) => (expectsSettings || lacksPathMatcher(book.rulesOf(run)) ? book.loadPathMatcher() : undefined)),
      on(authorize, (input, run) => {
        const layers = configOf(run);
        const mode = modeOf(run, layers);
        const rules = book.rulesOf(run, layers);
        const isUnrestricted = mode !== "plan" && rules.deny.length + rules.ask.length === 0;
        if (isUnrestricted && input.byDefault.behavior === "allow" && !reachesOut(input.touches)) return undefined;
        return decide(input, { rules, layers, mode, loadAnalysis }, run);
      }),
      on(
        withholdTool,
        (tool, run) => firstMatch(book.latestRulesOf(run).deny, (list) => list.forTool(tool)) !== undefined,
      ),
      on(hidePath, (path, run) => isHidden(path, book.latestRulesOf(run), run)),
      on(answerAsk, async (input, run) => {
        const mode = modeOf(run);
        if (mode === "auto") return (await import("./classifier.js")).classify(input, run);
        if (mode !== "dontAsk") return undefined;
        const message = `${input.verdict.reason} Nobody can be asked in dontAsk mode.`;
        return { behavior: "deny", message, source: "mode" };
      }),
    ],
  };
}

function reachesOut({ reads, writes, commands, hosts }: Touches): boolean {
  return Boolean(reads?.length || writes?.length || commands?.length || hosts?.length);
}

/** Whether a rule matches any part of a call, as a deny would. Where that cannot be told, it does. */
export async function matchesRule(rule: string, call: ToolCall, loadAnalysis: LoadAnalysis): Promise<boolean> {
  return (await import("./policy.js")).matchOneRule(rule, call, loadAnalysis);
}
