import { isUtf8 } from "node:buffer";
import { type AnyTool, defineTool, toolResult } from "@halyard/tools";
import { changeFile, rewindableFiles } from "./file-changes.js";
import { hunksBetween } from "./patch.js";
import { absolutePath, displayPath } from "./paths.js";
import { readForChange } from "./seen-files.js";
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
      const filePath = absolutePath(file_path, context);
      const target = await workspace.realPath(filePath);
      const existing = (await workspace.stat(target)) && (await readForChange(workspace, target, context));
      if (existing && !isUtf8(existing)) {
        throw new Error(`${filePath} is not UTF-8, and writing it would change its encoding. Use Edit.`);
      }
      const before = existing?.toString() ?? "";
      const after = inStyleOf(before, content);
      const bytes = Buffer.from(after);
      await changeFile(workspace, { toolName: "Write", path: target, before: existing, after: bytes }, context);
      return toolResult({
        content: `${existing ? "Replaced" : "Created"} ${displayPath(filePath, context.cwd)}.`,
        data: { type: existing ? "update" : "create", filePath, structuredPatch: await hunksBetween(before, after) },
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
