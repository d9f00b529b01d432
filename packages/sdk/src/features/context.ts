import type { CompactionOptions } from "@halyard/compaction";
import type { Feature } from "../feature.js";
import { amount, type Check, count, invalidOption, is, name, shape } from "../option-checks.js";

export interface ContextOptions {
  /** How a long conversation is kept within its window. `false` never edits history to make room. */
  readonly compaction?: CompactionOptions | false | undefined;
  /** Emits a one-line `tool_use_summary` for the calls of each reply. Default model: "haiku". */
  readonly toolUseSummaries?: boolean | { readonly model?: string | undefined } | undefined;
}

const level = is("a function, or false", (value) => value === false || typeof value === "function");
const levels = shape({ snip: level, microCompact: level, collapse: level, summary: level });

function unless(isExempt: (value: unknown) => boolean, check: Check): Check {
  return (value, path) => (isExempt(value) ? undefined : check(value, path));
}

export const context: Feature<ContextOptions> = {
  checks: {
    compaction: unless((value) => value === false, shape({ triggerTokens: count, keepRecentTokens: amount, levels })),
    toolUseSummaries: unless((value) => typeof value === "boolean", shape({ model: name })),
  },
  checkTogether({ compaction }) {
    const { triggerTokens = Infinity, keepRecentTokens = 0 } = compaction || {};
    if (keepRecentTokens < triggerTokens) return;
    throw invalidOption("compaction.keepRecentTokens", "must be below `compaction.triggerTokens`");
  },
  async extensions({ options, tools }) {
    const { cacheBreaks, compaction, contextMeter, firstSending, toolUseSummaries } = await import(
      "@halyard/compaction"
    );
    const labels = options.toolUseSummaries;
    return [
      // A host that describes the tools itself decides what the model knows of them.
      ...(options.deps?.describeTools ? [] : [tools.news()]),
      firstSending(),
      ...(options.compaction === false ? [] : [compaction(options.compaction)]),
      contextMeter(options.compaction),
      cacheBreaks(),
      ...(labels ? [toolUseSummaries(labels === true ? {} : labels)] : []),
    ];
  },
};
