import type { Json } from "@halyard/core";
import { type RewindableFiles, saveCheckpoint, type ToolContext } from "@halyard/tools";
import { hunksBetween } from "./patch.js";
import { absolutePath } from "./paths.js";
import { readWhole } from "./read-whole.js";
import { markSeen, readForChange } from "./seen-files.js";
import type { Workspace } from "./workspace.js";

interface OpenFile {
  /** Absolute, with its links as given. */
  readonly filePath: string;
  readonly isNew: boolean;
  /** Empty if it is new. */
  readonly bytes: Buffer;
  /** Writes it, once the way back is durable. Gives the hunks of the change. */
  replace(after: Buffer): Promise<Json[]>;
}

/** A file that a tool is about to change. Throws unless the model has seen it as it is, or it may be created. */
export async function openForChange(
  workspace: Workspace,
  { toolName, path: given, mayCreate = false }: { toolName: string; path: string; mayCreate?: boolean },
  context: ToolContext,
): Promise<OpenFile> {
  const filePath = absolutePath(given, context);
  const path = await workspace.realPath(filePath);
  const isNew = mayCreate && !(await workspace.stat(path));
  const before = isNew ? undefined : await readForChange(workspace, path, context);
  return {
    filePath,
    isNew,
    bytes: before ?? Buffer.alloc(0),
    async replace(after) {
      await saveCheckpoint(context.run, { toolName, path, before, after });
      await workspace.write(path, after);
      markSeen(context, path, after);
      return hunksBetween(before ?? Buffer.alloc(0), after);
    },
  };
}

export function rewindableFiles(workspace: Workspace): RewindableFiles {
  return {
    async read(path) {
      // The path was a real one when it was written. Following a link would restore some other file.
      if ((await workspace.realPath(path)) !== path) throw new Error("A link has taken its place.");
      const info = await workspace.stat(path);
      if (info && info.kind !== "file") throw new Error("It is no longer a file.");
      return info && readWhole(workspace, path);
    },
    restore: (path, bytes) => (bytes ? workspace.write(path, bytes) : workspace.remove(path)),
  };
}
