import { AgentError, entriesOf, harnessInput, messageOf, type RunScope, reminderBlock } from "@halyard/core";
import { type Checkpoint, checkpointIn, contentBefore, saveCheckpoint, type ToolRegistry } from "@halyard/tools";
import type { ActorOptions } from "./options.js";
import { note } from "./requests.js";

export interface RewindOptions extends ActorOptions {
  /** Files go back to how they were just after the entry with this `seq`. 0 is before the session. */
  readonly to: number;
  /** Reports what would happen, and changes nothing. */
  readonly dryRun?: boolean | undefined;
}

export interface Rewound {
  /** The paths that were put back, or removed because they did not exist then. */
  readonly restored: readonly string[];
  /** The files that were left as they are. */
  readonly refused: readonly { readonly path: string; readonly reason: string }[];
}

export async function rewindFiles(run: RunScope, tools: ToolRegistry, options: RewindOptions): Promise<Rewound> {
  const { to, by, dryRun = false } = options ?? {};
  if (!Number.isInteger(to) || to < 0 || to > run.view.seq) {
    throw new AgentError("invalid_option", `\`to\` must be the seq of an entry, from 0 to ${run.view.seq}, not ${to}.`);
  }
  const restored: string[] = [];
  const refused: Rewound["refused"][number][] = [];
  for (const [path, checkpoints] of await checkpointsByPath(run, to)) {
    try {
      if (await rewindFile(checkpoints, run, tools, dryRun)) restored.push(path);
    } catch (error) {
      if (error instanceof AgentError) throw error;
      refused.push({ path, reason: messageOf(error) });
    }
  }
  if (dryRun || restored.length === 0) return { restored, refused };

  const content = [reminderBlock(`The user has undone later changes to these files:\n${restored.join("\n")}`)];
  await run.append(note("files_rewound", { to, restored, by }), harnessInput(run.deps.newId(), content));
  return { restored, refused };
}

async function checkpointsByPath(run: RunScope, after: number): Promise<Map<string, [Checkpoint, ...Checkpoint[]]>> {
  const byPath = new Map<string, [Checkpoint, ...Checkpoint[]]>();
  for await (const entry of entriesOf(run, after)) {
    const checkpoint = checkpointIn(entry);
    if (!checkpoint) continue;
    const earlier = byPath.get(checkpoint.path);
    if (earlier) earlier.push(checkpoint);
    else byPath.set(checkpoint.path, [checkpoint]);
  }
  return byPath;
}

/** `false` if the file is already as it was. */
async function rewindFile(
  checkpoints: readonly [Checkpoint, ...Checkpoint[]],
  run: RunScope,
  tools: ToolRegistry,
  isDryRun: boolean,
): Promise<boolean> {
  const [{ path, toolName }] = checkpoints;
  const files = (await tools.find(toolName, run))?.rewindableFiles;
  if (!files) throw new Error(`This agent has no ${toolName} tool to restore it with.`);
  const before = await files.read(path);
  const after = await contentBefore(checkpoints, before, run);
  if (before && after ? Buffer.compare(before, after) === 0 : before === after) return false;
  if (isDryRun) return true;
  // A rewind is a change like any other, so that it can be rewound too.
  await saveCheckpoint(run, { toolName, path, before, after });
  await files.restore(path, after);
  return true;
}
