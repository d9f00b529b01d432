import {
  beforeRun,
  configLayers,
  type EntryDraft,
  type Extension,
  type InputBlock,
  load,
  on,
  type PromptSection,
  pinnedKey,
  promptSections,
  type RunScope,
  reminderBlock,
  warning,
} from "@halyard/core";
import { afterTool, type ToolCall } from "@halyard/tools";
import { modelName } from "./definitions.js";
import { announceLoaded, instructionText, isReadable, openingText } from "./instruction-prompt.js";
import { type Diagnostic, describeDiagnostic, type Instruction, type Project } from "./project.js";
import type { RunProjects } from "./run-projects.js";

/** Supplies a run's configuration layers and instructions. With `setsModel`, the settings' `model` applies. */
export function projectExtension(projects: RunProjects, { setsModel = true } = {}): Extension {
  const standing = (run: RunScope): Instruction[] =>
    projects.of(run).instructions.filter((instruction) => !instruction.paths && isReadable(instruction, run));
  const sections: PromptSection[] = [
    { name: "instructions", placement: "reminder", refresh: "run", render: (run) => openingText(standing(run)) },
  ];
  return {
    name: "project",
    handlers: [
      on(load, (run) => void projects.of(run)),
      on(configLayers, (run) => projects.ifLoaded(run)?.layers ?? []),
      on(promptSections, () => sections),
      on(beforeRun, async ({ isNewSession, isResumed }, run) => {
        if (run.parent) return undefined;
        const project = projects.of(run);
        warnOnce(project.diagnostics, run);
        if (isNewSession) await announceLoaded(standing(run), run);
        return setsModel && !isResumed ? modelChange(project, run) : undefined;
      }),
      on(afterTool, async ({ call, result }, run) => {
        if (result.isError || !call.tool.touches) return undefined;
        const attachments: InputBlock[] = [];
        for (const { path, instructions, diagnostics } of await projects.nearCall(call, run)) {
          warnOnce(diagnostics, run);
          const fresh = instructions.filter((one) => isReadable(one, run) && claim(one, call, run));
          attachments.push(...fresh.map((instruction) => reminderBlock(instructionText(instruction))));
          await announceLoaded(fresh, run, path);
        }
        return { attachments };
      }),
    ],
  };
}

/** The model that the settings ask for, as an id. */
export function settingsModel({ settings }: Project, run: RunScope): string | undefined {
  const name = modelName(settings.model);
  return name && run.deps.resolveModel(name, run.settings.model);
}

function modelChange(project: Project, run: RunScope): EntryDraft[] {
  const model = settingsModel(project, run);
  const isChange = model !== undefined && model !== run.settings.model;
  return isChange ? [{ type: "settings_changed", settings: { model }, reason: "settings_file" }] : [];
}

/** Whether this call is the one to send the file. If so it is pinned, which also records it as sent. */
function claim(instruction: Instruction, { context }: ToolCall, run: RunScope): boolean {
  const key = pinnedKey(`instructions:${instruction.file}`);
  const text = instructionText(instruction);
  // Calls of one reply run side by side, and see one another's state only once the reply is logged.
  const claimedInAttempt = run.local(claim, () => new Map<string, number>());
  if (context.state.get(key) === text || claimedInAttempt.get(key) === run.view.attempt) return false;
  claimedInAttempt.set(key, run.view.attempt);
  context.state.set(key, text);
  return true;
}

function warnOnce(diagnostics: readonly Diagnostic[], run: RunScope): void {
  const told = run.local(warnOnce, () => new Set<Diagnostic>());
  for (const diagnostic of diagnostics) {
    if (!told.has(diagnostic)) run.emit(warning("project_file", describeDiagnostic(diagnostic)));
    told.add(diagnostic);
  }
}
