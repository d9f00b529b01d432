import type { Feature } from "../feature.js";

export type ContextOptions = Record<never, never>;

export const context: Feature<ContextOptions> = {
  checks: {},
  // A host that describes the tools itself decides what the model knows of them.
  extensions: ({ options, tools }) => (options.deps?.describeTools ? [] : [tools.news()]),
};
