import { type RunScope, reachMilestone } from "@halyard/core";
import { hidePath } from "@halyard/tools";
import type { Instruction, Source } from "./project.js";

const WHOSE: Partial<Record<Source, string>> = {
  managed: "from the organisation",
  user: "the user's own, for every project",
  project: "the project's",
  local: "the user's own, for this project",
};

/** An import or a link must not be a way round a Read rule. */
export function isReadable({ file, importedBy, linksTo }: Instruction, run: RunScope): boolean {
  const reached = [importedBy && file, linksTo].filter((path) => path !== undefined);
  return !run.handlers(hidePath).some((hides) => reached.some((path) => hides(path, run)));
}

export function instructionText({ file, source, paths, text }: Instruction): string {
  const scope = paths ? `; for files that match ${paths.join(", ")}` : "";
  return `Instructions in ${file} (${WHOSE[source]}${scope}):\n\n${text}`;
}

export function openingText(instructions: readonly Instruction[]): string | undefined {
  if (instructions.length === 0) return undefined;
  const lead = "Follow these standing instructions. They add to one another, from the most general to the most local.";
  return [lead, ...instructions.map(instructionText)].join("\n\n");
}

/** `trigger` is the path whose use brought them in. */
export async function announceLoaded(
  instructions: readonly Instruction[],
  run: RunScope,
  trigger?: string,
): Promise<void> {
  await Promise.all(
    instructions.map(({ file, source, paths, importedBy }) => {
      const usual = trigger === undefined ? "session_start" : "nested_traversal";
      const reason = paths ? "path_glob_match" : usual;
      return reachMilestone(run, "InstructionsLoaded", {
        file_path: file,
        memory_type: source.charAt(0).toUpperCase() + source.slice(1),
        load_reason: importedBy === undefined ? reason : "include",
        trigger_file_path: trigger,
        parent_file_path: importedBy,
      });
    }),
  );
}
