import { beforeStop, type Extension, on, type Projection, reminder, type View } from "@halyard/core";

const REASON = "token_budget_continuation";
const ENOUGH_SHARE = 0.9;
const MEAGRE_TOKENS = 500;
const MAX_MEAGRE_IN_A_ROW = 3;

/** The run's output when it was last nudged, and how many continuations before that had added little. */
type LastNudge = { readonly outputTokens: number; readonly meagreInARow: number } | undefined;

const lastNudge: Projection<LastNudge> = {
  initial: () => undefined,
  fold(last, entry, view) {
    if (entry.type === "run_started") return undefined;
    return entry.type === "continued" && entry.reason === REASON ? nudgeAfter(last, view) : last;
  },
};

function nudgeAfter(last: LastNudge, view: View): NonNullable<LastNudge> {
  const outputTokens = view.run?.charge.usage.outputTokens ?? 0;
  const isMeagre = last && outputTokens - last.outputTokens < MEAGRE_TOKENS;
  return { outputTokens, meagreInARow: isMeagre ? last.meagreInARow + 1 : 0 };
}

/** Asks the model to go on until the run's output nears `tokens`, or it has plainly nothing to add. */
export function outputTarget({ tokens }: { readonly tokens: number }): Extension {
  return {
    name: "output-target",
    projections: [lastNudge],
    handlers: [
      on(beforeStop, (_, { parent, view }) => {
        if (parent) return undefined;
        const { outputTokens, meagreInARow } = nudgeAfter(view.state(lastNudge), view);
        if (outputTokens >= ENOUGH_SHARE * tokens || meagreInARow >= MAX_MEAGRE_IN_A_ROW) return undefined;
        const nudge =
          `You have used ${outputTokens} of the ${tokens} output tokens set aside for this task. ` +
          "Keep working on it: go deeper, check your work and cover what is missing. Do not repeat or sum up.";
        return { reason: REASON, append: [reminder(nudge)] };
      }),
    ],
  };
}
