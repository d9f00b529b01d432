import { threads as threading, withThreads } from "@halyard/anthropic";
import type { CompactionOptions } from "@halyard/compaction";
import type { QueryDeps } from "@halyard/core";
import type { Feature } from "../feature.js";
import { amount, boolean, count, invalidOption, is, name, orBoolean, shape, unless } from "../option-checks.js";
import type { ModelOptions } from "./model.js";

export interface ContextOptions {
  /** How a long conversation is kept within its window. `false` never edits history to make room. */
  readonly compaction?: CompactionOptions | false | undefined;
  /** Emits a one-line `tool_use_summary` for the calls of each reply. Default model: "haiku". */
  readonly toolUseSummaries?: boolean | { readonly model?: string | undefined } | undefined;
}

export interface ThreadsOptions {
  /** Lets the API hold the conversation, so that a turn uploads only its new messages. Default: false. */
  readonly threads?: boolean | undefined;
}

const level = is("a function, or false", (value) => value === false || typeof value === "function");
const levels = shape({ snip: level, microCompact: level, collapse: level, summary: level });

export const context: Feature<ContextOptions> = {
  checks: {
    compaction: unless((value) => value === false, shape({ triggerTokens: count, keepRecentTokens: amount, levels })),
    toolUseSummaries: orBoolean(shape({ model: name })),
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

/** A feature of its own, since its handler must come after those that repeat or change a request. */
export const threads: Feature<ThreadsOptions> = {
  checks: { threads: boolean },
  extensions: ({ options }) => (options.threads ? [threading()] : []),
};

/** The model table as the `threads` option leaves it. */
export function usableFacts(
  options: ThreadsOptions & ModelOptions,
  factsOf: QueryDeps["modelFacts"],
): QueryDeps["modelFacts"] {
  return options.threads ? withThreads(factsOf, options.anthropic) : factsOf;
}
