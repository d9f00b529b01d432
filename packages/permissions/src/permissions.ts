import { configOf, type Extension, load, on } from "@halyard/core";
import { answerAsk, authorize, hidePath, type ToolCall, withholdTool } from "@halyard/tools";
import type { LoadAnalysis } from "./footprint.js";
import { history } from "./history.js";
import { modeOf } from "./mode.js";
import { isHidden } from "./places.js";
import { firstMatch, lacksPathMatcher, RuleBook } from "./rule-book.js";

/** Rules and modes, read from the run's configuration layers and its session. */
export function permissionPolicy(loadAnalysis: LoadAnalysis, { expectsSettings = false } = {}): Extension {
  const book = new RuleBook();
  let policy: typeof import("./policy.js") | undefined;
  return {
    name: "permissions",
    projections: [history],
    handlers: [
      // `hidePath` cannot wait for a library, and is asked before any call is judged. Settings files are still being read.
      on(load, (run) => (expectsSettings || lacksPathMatcher(book.rulesOf(run)) ? book.loadPathMatcher() : undefined)),
      on(authorize, async (input, run) => {
        const layers = configOf(run);
        const mode = modeOf(run, layers);
        let rules = book.rulesOf(run, layers);
        const isUnrestricted = mode !== "plan" && rules.deny.length + rules.ask.length === 0;
        if (isUnrestricted && input.byDefault.behavior === "allow" && !input.call.tool.touches) return undefined;
        if (lacksPathMatcher(rules)) {
          await book.loadPathMatcher();
          rules = book.rulesOf(run, layers);
        }
        policy ??= await import("./policy.js");
        return policy.decide(input, { rules, layers, mode, loadAnalysis });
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

/** Whether a rule matches any part of a call, as a deny would. Where that cannot be told, it does. */
export async function matchesRule(rule: string, call: ToolCall, loadAnalysis: LoadAnalysis): Promise<boolean> {
  return (await import("./policy.js")).matchOneRule(rule, call, loadAnalysis);
}
