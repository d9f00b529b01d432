import { Redactor, safeStart } from "@halyard/core";
import { type AnyTool, defineTool } from "@halyard/tools";
import { numberedLines } from "./numbered-lines.js";
import { absolutePath, readPermission } from "./paths.js";
import { mediaBlock, mediaTypeOf, pdfPages, tooLargeForOnce } from "./read-media.js";
import { readWhole } from "./read-whole.js";
import { MAX_EDITABLE_BYTES, markSeen, requireFile, requireText } from "./seen-files.js";
import type { Workspace } from "./workspace.js";

const USUAL = { maxLines: 2000, maxLineBytes: 2000, maxChars: 60_000 };
const LARGE = { maxLines: 20_000, maxLineBytes: 50_000, maxChars: 300_000 };

export function readTool(workspace: Workspace): AnyTool {
  return defineTool({
    name: "Read",
    description:
      "Reads a file. Text comes with a line number and a tab before each line, which are not part of the file. " +
      `It shows up to ${USUAL.maxLines} lines and says how to go on. Images and PDFs are shown as they are. ` +
      "Read several files in one reply when you know which you need.",
    inputSchema: {
      type: "object",
      properties: {
        file_path: { type: "string", minLength: 1, description: "Absolute, or relative to the working directory" },
        offset: { type: "integer", minimum: 0, description: "The line to start at, from 1" },
        limit: { type: "integer", minimum: 1, description: "How many lines to show" },
        pages: { type: "string", pattern: "^\\d+(-\\d+)?$", description: 'For a PDF: the text of pages such as "3-7"' },
        allow_large: { type: "boolean", description: "Shows more lines, and more of long ones" },
      },
      required: ["file_path"],
    },
    isReadOnly: true,
    interruptBehavior: "cancel",
    maxResultSizeChars: Infinity,
    touches: ({ file_path }, context) => ({ reads: [absolutePath(file_path, context)] }),
    checkPermissions: ({ file_path }, context) =>
      readPermission(workspace, absolutePath(file_path, context), context.cwd),
    renderToolUseMessage: ({ file_path }) => `Read ${file_path}`,
    async call({ file_path, offset, limit, pages, allow_large }, context) {
      const path = await workspace.realPath(absolutePath(file_path, context));
      const info = await workspace.stat(path);
      requireFile(path, info);
      const bounds = allow_large ? LARGE : USUAL;
      const isSmall = info.size <= MAX_EDITABLE_BYTES;
      const start = await (isSmall ? readWhole(workspace, path) : firstChunk(workspace.read(path)));

      const mediaType = mediaTypeOf(start);
      if (mediaType === "application/pdf" && pages) {
        const text = await pdfPages(workspace, path, pages, context);
        return text.length > bounds.maxChars
          ? `${safeStart(text, bounds.maxChars, context.run)}\n[Cut here. Ask for fewer pages.]`
          : text;
      }
      if (mediaType && !isSmall) throw tooLargeForOnce(path);
      if (mediaType) return [mediaBlock(path, start, mediaType)];

      requireText(path, start);
      if (isSmall) markSeen(context, path, start);
      const redactor = Redactor.of(context.run.deps.extensions);
      const window = { ...bounds, firstLine: offset || 1, maxLines: limit ?? bounds.maxLines, redactor };
      return numberedLines(isSmall ? [start] : workspace.read(path), window, context.signal);
    },
  });
}

async function firstChunk(chunks: AsyncIterable<Uint8Array>): Promise<Buffer> {
  for await (const chunk of chunks) return Buffer.from(chunk);
  return Buffer.alloc(0);
}
