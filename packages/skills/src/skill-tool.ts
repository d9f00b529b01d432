import type { RunScope } from "@halyard/core";
import { type AnyTool, defineTool, toolResult } from "@halyard/tools";
import { find, findOwn } from "./catalog.js";
import { hasEffects, invoke } from "./invoke.js";
import { listingLine } from "./listing.js";
import type { Offer } from "./offer.js";
import { isForModel, type SkillHost } from "./skill.js";

const bare = (name: string): string => name.trim().replace(/^\//, "");

export function skillTool(host: SkillHost, offerFor: (run: RunScope) => Promise<Offer>): AnyTool {
  return defineTool({
    name: "Skill",
    description:
      "Loads a skill: instructions for one kind of task, which you then follow. The skills are listed in the " +
      "conversation. A name that matches none returns the closest ones, so keywords work as a search.",
    inputSchema: {
      type: "object",
      properties: {
        skill: { type: "string", minLength: 1, description: "Its name, as listed" },
        args: { type: "string", description: "Its arguments, if it takes any" },
      },
      required: ["skill"],
    },
    isReadOnly({ skill }, { run }) {
      const found = findOwn(bare(skill), host, run, true);
      return !found || !hasEffects(found);
    },
    // It changes the rules by which the calls after it are judged.
    isConcurrencySafe: false,
    isClearable: false,
    alwaysLoad: true,
    maxResultSizeChars: 200_000,
    touches({ skill, args = "" }, { run }) {
      // By its full name, so that an alias is no way round a rule.
      const name = findOwn(bare(skill), host, run)?.name ?? bare(skill);
      return { subject: `${name} ${args.trim()}`.trim() };
    },
    renderToolUseMessage: ({ skill, args = "" }) => `Use the skill ${skill} ${args}`.trim(),
    async call({ skill, args = "" }, { run, signal, state }) {
      const entry = await find(bare(skill), host, run);
      if (!entry) {
        const closest = await (await offerFor(run)).search.relevantTo(skill);
        const advice = closest.length > 0 ? ["The closest are:", ...closest.map(listingLine)] : [];
        throw new Error([`There is no skill named "${skill}".`, ...advice].join("\n"));
      }
      if (!isForModel(entry)) throw new Error(`Only the user can run ${entry.name}, by typing /${entry.name}.`);
      const invoked = await invoke(entry, { args: args.trim(), invokedBy: "model", signal }, host, run);
      for (const [key, value] of Object.entries(invoked.state)) state.set(key, value);
      return toolResult({ content: invoked.content, data: { skill: entry.name } });
    },
  });
}
