import { buffer } from "node:stream/consumers";
import { type FileChange, type RewindableFiles, saveCheckpoint, type ToolContext } from "@halyard/tools";
import { markSeen } from "./seen-files.js";
import type { Workspace } from "./workspace.js";

/** Writes a file for the model. The way back is durable first. */
export async function changeFile(
  workspace: Workspace,
  change: FileChange & { readonly after: Uint8Array },
  context: ToolContext,
): Promise<void> {
  await saveCheckpoint(context.run, change);
  await workspace.write(change.path, change.after);
  markSeen(context, change.path, change.after);
}

export function rewindableFiles(workspace: Workspace): RewindableFiles {
  return {
    async read(path) {
      // The path was a real one when it was written. Following a link would restore some other file.
      if ((await workspace.realPath(path)) !== path) throw new Error("A link has taken its place.");
      const info = await workspace.stat(path);
      if (info && info.kind !== "file") throw new Error("It is no longer a file.");
      return info && buffer(workspace.read(path));
    },
    restore: (path, bytes) => (bytes ? workspace.write(path, bytes) : workspace.remove(path)),
  };
}
