import { isUtf8 } from "node:buffer";
import { type AnyTool, defineTool, toolResult } from "@halyard/tools";
import { openForChange, rewindableFiles } from "./file-changes.js";
import { editNotebook } from "./notebook-edit.js";
import { absolutePath } from "./paths.js";
import type { Workspace } from "./workspace.js";

const DONE = { replace: "Replaced", insert: "Inserted", delete: "Deleted" } as const;

export function notebookTool(workspace: Workspace): AnyTool {
  return defineTool({
    name: "NotebookEdit",
    description:
      "Replaces, inserts or deletes one cell of a Jupyter notebook that you have read. A new cell goes after " +
      'cell_id, or first if there is none. Name a cell by its id, or by its place as "cell-0", "cell-1" and so on.',
    inputSchema: {
      type: "object",
      properties: {
        notebook_path: { type: "string", minLength: 1 },
        new_source: { type: "string" },
        cell_id: { type: "string" },
        cell_type: { enum: ["code", "markdown"] },
        edit_mode: { enum: ["replace", "insert", "delete"], description: "Default: replace" },
      },
      required: ["notebook_path", "new_source"],
    },
    isClearable: true,
    rewindableFiles: rewindableFiles(workspace),
    validateInput({ edit_mode, cell_id, cell_type }) {
      if (edit_mode === "insert") return cell_type ? undefined : "A new cell needs a cell_type.";
      return cell_id === undefined ? "Give the cell_id of the cell to change." : undefined;
    },
    touches: ({ notebook_path }, context) => ({ writes: [absolutePath(notebook_path, context)] }),
    checkPermissions: () => ({ behavior: "ask", message: "It changes a notebook." }),
    renderToolUseMessage: ({ notebook_path, cell_id = "a new cell" }) => `Edit ${cell_id} of ${notebook_path}`,
    async call(input, context) {
      const file = await openForChange(workspace, { toolName: "NotebookEdit", path: input.notebook_path }, context);
      const { filePath, bytes } = file;
      if (!isUtf8(bytes)) throw new Error(`${filePath} is not UTF-8, as a notebook must be.`);
      const { text, cellId } = await editNotebook(new TextDecoder().decode(bytes), input);
      const structuredPatch = await file.replace(Buffer.from(text));
      return toolResult({
        content: `${DONE[input.edit_mode ?? "replace"]} cell ${cellId}.`,
        data: { filePath, cellId, structuredPatch },
      });
    },
  });
}
