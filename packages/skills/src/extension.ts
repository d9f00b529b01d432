import type { Extension, Handler, PromptSection, RunScope } from "@halyard/core";
import { configLayers, input, inventory, on, prepare, promptSections, textOf, warning } from "@halyard/core";
import { afterTool, tools, withholdTool } from "@halyard/tools";
import { activationKeys, activeLayers, pendingSettings } from "./activation.js";
import { everything, find } from "./catalog.js";
import { announceTouched, suggestInBackground } from "./discovery.js";
import { expandInput } from "./expand-input.js";
import { invoke } from "./invoke.js";
import type { Attached } from "./mentions.js";
import { offers } from "./offer.js";
import { isForModel, isForUser, type SkillHost } from "./skill.js";
import { skillTool } from "./skill-tool.js";

export interface SkillsConfig {
  /** Gives the model the Skill tool, and the list of skills. */
  readonly offersSkills: boolean;
  /** Expands slash commands and `@path` in what users say. */
  readonly expandsInput: boolean;
}

export function skillsExtension(host: SkillHost, { offersSkills, expandsInput }: SkillsConfig): Extension {
  const expansion = on(input, ({ content }, run) =>
    // A child's prompt was written by a model.
    run.parent ? undefined : expandInput(content, host, run),
  );
  return {
    name: "skills",
    projections: [activationKeys],
    handlers: [
      on(configLayers, activeLayers),
      on(prepare, (_request, run) => {
        const append = pendingSettings(run);
        return append.length > 0 ? { append } : undefined;
      }),
      on(inventory, async (run) => {
        const entries = await everything(host, run);
        const skills = entries.filter(({ kind }) => offersSkills && kind === "skill");
        const commands = entries.filter((entry) => expandsInput && isForUser(entry));
        return { skills: skills.map(({ name }) => name), commands: commands.map(({ name }) => name) };
      }),
      ...(offersSkills ? offering(host) : []),
      ...(expandsInput ? [expansion] : []),
    ],
  };
}

/** The text of the named skills, for a subagent that starts with them. Log `state` in its run, to make them active there. */
export async function preloadSkills(names: readonly string[], host: SkillHost, run: RunScope): Promise<Attached> {
  const loaded: Attached[] = [];
  const invocation = { args: "", invokedBy: "model", signal: run.signal, staysInline: true } as const;
  for (const name of names) {
    const entry = await find(name, host, run);
    if (entry && isForModel(entry)) loaded.push(await invoke(entry, invocation, host, run));
    else run.emit(warning("skill_not_found", `There is no skill named "${name}" that a model may load.`));
  }
  return {
    content: loaded.flatMap(({ content }) => content),
    state: Object.assign({}, ...loaded.map(({ state }) => state)),
  };
}

function offering(host: SkillHost): Handler[] {
  const offerFor = offers(host);
  const tool = skillTool(host, offerFor);
  const ownTools = [tool];
  const isOffered = (run: RunScope): boolean => !run.handlers(withholdTool).some((withholds) => withholds(tool, run));
  const sections: PromptSection[] = [
    {
      name: "skills",
      placement: "reminder",
      refresh: "run",
      render: async (run) => (isOffered(run) ? (await offerFor(run)).text : undefined),
    },
  ];
  return [
    on(tools, () => ownTools),
    on(promptSections, () => sections),
    on(input, async ({ content }, run) => {
      if (isOffered(run)) suggestInBackground(textOf(content, "\n"), await offerFor(run), run);
      return undefined;
    }),
    on(afterTool, async ({ call, result }, run) => {
      if (result.isError || !call.tool.touches || !isOffered(run)) return undefined;
      return { attachments: await announceTouched(call, host, run) };
    }),
  ];
}
