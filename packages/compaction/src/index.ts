export { cacheBreaks } from "./cache-breaks.js";
export { compaction } from "./compaction.js";
export { contextMeter } from "./context-meter.js";
export { firstSending } from "./first-sending.js";
export type { CompactionOptions, Level, LevelInput, Summarizer } from "./options.js";
export { toolUseSummaries } from "./tool-use-summaries.js";
