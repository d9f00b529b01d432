import { type AnyTool, defineTool, toolResult } from "@halyard/tools";
import { openForChange, rewindableFiles } from "./file-changes.js";
import { absolutePath, displayPath } from "./paths.js";
import { replaceText } from "./text-edit.js";
import type { Workspace } from "./workspace.js";

export function editTool(workspace: Workspace): AnyTool {
  return defineTool({
    name: "Edit",
    description:
      "Replaces exact text in a file that you have read. old_string must occur once, unless replace_all is set, " +
      "so include enough lines to make it unique. Copy it with the file's own indentation and without line numbers.",
    inputSchema: {
      type: "object",
      properties: {
        file_path: { type: "string", minLength: 1 },
        old_string: { type: "string" },
        new_string: { type: "string" },
        replace_all: { type: "boolean" },
      },
      required: ["file_path", "old_string", "new_string"],
    },
    isClearable: true,
    rewindableFiles: rewindableFiles(workspace),
    validateInput({ old_string, new_string }) {
      if (old_string === "") return "old_string is empty. To create a file, use Write.";
      return old_string === new_string ? "old_string and new_string are the same, so nothing would change." : undefined;
    },
    touches: ({ file_path }, context) => ({ writes: [absolutePath(file_path, context)] }),
    checkPermissions: () => ({ behavior: "ask", message: "It changes a file." }),
    renderToolUseMessage: ({ file_path }) => `Edit ${file_path}`,
    async call({ file_path, old_string: oldText, new_string: newText, replace_all: replaceAll = false }, context) {
      const file = await openForChange(workspace, { toolName: "Edit", path: file_path }, context);
      const { bytes, count } = replaceText(file.bytes, { oldText, newText, replaceAll });
      const structuredPatch = await file.replace(bytes);
      return toolResult({
        content: `Edited ${displayPath(file.filePath, context.cwd)}${count > 1 ? ` in ${count} places` : ""}.`,
        data: { filePath: file.filePath, structuredPatch },
        unloggedData: { oldString: oldText, newString: newText },
      });
    },
  });
}
