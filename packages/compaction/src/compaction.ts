import type { Extension, ModelRequest, RunScope } from "@halyard/core";
import { compactOnDemand, estimateRequestTokens, on, prepare, recover } from "@halyard/core";
import { experienceOf, isCold, limitsFor } from "./limits.js";
import type { CompactionOptions } from "./options.js";

/** After a batch, the context must grow by this share of the trigger before the next. */
const MIN_GROWTH_SHARE = 0.25;

/** Keeps the conversation within its window. Each turn costs one comparison; the ladder loads when it is first due. */
export function compaction(options: CompactionOptions = {}): Extension {
  return {
    name: "compaction",
    handlers: [
      on(prepare, ({ request }, run) => {
        const trigger = dueTrigger(request, options, run);
        if (!trigger) return undefined;
        return import("./ladder.js").then(({ compactInBatch }) => compactInBatch({ request, options, run, trigger }));
      }),
      on(recover, ({ failure, request }, run) => {
        if (failure.kind !== "context_overflow" && failure.kind !== "context_window_exceeded") return undefined;
        return import("./ladder.js").then(({ recoverFromOverflow }) =>
          recoverFromOverflow(failure, request, options, run),
        );
      }),
      on(compactOnDemand, async ({ instructions }, run) => {
        return (await import("./ladder.js")).compactNow(instructions, options, run);
      }),
    ],
  };
}

function dueTrigger(request: ModelRequest, options: CompactionOptions, run: RunScope): "auto" | "idle" | undefined {
  const { view } = run;
  // A paused turn must go back as it is.
  if (view.messages.at(-1)?.role !== "user") return undefined;
  const { triggerTokens, windowTokens } = limitsFor(request.model, options, run);
  const tokens = estimateRequestTokens(request, view);
  if (tokens <= triggerTokens / 2) return undefined;
  const hasGrown = tokens >= (experienceOf(view).settledTokens ?? 0) + triggerTokens * MIN_GROWTH_SHARE;
  const isUnedited = view.lastEditSeq < (view.lastReply?.seq ?? 0);
  if (tokens >= triggerTokens) return hasGrown || (tokens >= windowTokens && isUnedited) ? "auto" : undefined;
  return hasGrown && isUnedited && isCold(view.lastReply?.at, request, run) ? "idle" : undefined;
}
