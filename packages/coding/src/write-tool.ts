import { isUtf8 } from "node:buffer";
import { type AnyTool, defineTool, toolResult } from "@halyard/tools";
import { openForChange, rewindableFiles } from "./file-changes.js";
import { absolutePath, displayPath } from "./paths.js";
import type { Workspace } from "./workspace.js";

const BOM = "\uFEFF";

export function writeTool(workspace: Workspace): AnyTool {
  return defineTool({
    name: "Write",
    description:
      "Creates a file, with any folders that it needs, or replaces the whole of one that you have read. " +
      "To change part of a file, use Edit.",
    inputSchema: {
      type: "object",
      properties: { file_path: { type: "string", minLength: 1 }, content: { type: "string" } },
      required: ["file_path", "content"],
    },
    isClearable: true,
    rewindableFiles: rewindableFiles(workspace),
    touches: ({ file_path }, context) => ({ writes: [absolutePath(file_path, context)] }),
    checkPermissions: () => ({ behavior: "ask", message: "It writes a file." }),
    renderToolUseMessage: ({ file_path }) => `Write ${file_path}`,
    async call({ file_path, content }, context) {
      const file = await openForChange(workspace, { toolName: "Write", path: file_path, mayCreate: true }, context);
      const { filePath, isNew, bytes } = file;
      if (!isUtf8(bytes))
        throw new Error(`${filePath} is not UTF-8, and writing it would change its encoding. Use Edit.`);
      const structuredPatch = await file.replace(Buffer.from(inStyleOf(bytes.toString(), content)));
      return toolResult({
        content: `${isNew ? "Created" : "Replaced"} ${displayPath(filePath, context.cwd)}.`,
        data: { type: isNew ? "create" : "update", filePath, structuredPatch },
        unloggedData: { content },
      });
    },
  });
}

/** Read shows neither a byte order mark nor carriage returns, so the model cannot be asked to keep them. */
function inStyleOf(before: string, content: string): string {
  const usesCrlf = before.includes("\r\n") && !/(?<!\r)\n/.test(before);
  const text = usesCrlf ? content.replace(/\r?\n/g, "\r\n") : content;
  return before.startsWith(BOM) && !text.startsWith(BOM) ? BOM + text : text;
}
