import { on, type PromptSection, promptSections } from "@halyard/core";
import type { Feature } from "../feature.js";
import { is } from "../option-checks.js";

export interface PromptOptions {
  /** Text is the same for every session. Sections can also be computed for each. */
  readonly systemPrompt?: string | readonly (string | PromptSection)[] | undefined;
}

const isPart = (part: unknown): boolean =>
  typeof part === "string" || typeof (part as Partial<PromptSection> | undefined)?.render === "function";

export const prompt: Feature<PromptOptions> = {
  checks: {
    systemPrompt: is("text, or an array of text and prompt sections", (value) => [value].flat().every(isPart)),
  },
  extensions({ options: { systemPrompt = [] } }) {
    const sections = [systemPrompt].flat().map((part, index): PromptSection => {
      if (typeof part !== "string") return part;
      return {
        name: index === 0 ? "system prompt" : `system prompt ${index + 1}`,
        placement: "static",
        render: () => part,
      };
    });
    // A subagent has instructions of its own, and shares only the facts about the session.
    const shared = sections.filter(({ placement }) => placement !== "static");
    const handler = on(promptSections, ({ view }) => (view.setup?.parentId === undefined ? sections : shared));
    return [{ name: "system-prompt", handlers: [handler] }];
  },
};
