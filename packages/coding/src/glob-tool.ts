import { resolve } from "node:path";
import { type AnyTool, defineTool, type ToolContext } from "@halyard/tools";
import picomatch from "picomatch";
import { absolutePath, displayPath, readPermission } from "./paths.js";
import { ripgrep, SEARCH_TIMEOUT_MS } from "./ripgrep.js";
import type { Workspace } from "./workspace.js";

const MAX_SHOWN = 200;
const MAX_COUNTED = 100_000;

export function globTool(workspace: Workspace): AnyTool {
  return defineTool({
    name: "Glob",
    description:
      'Finds files by name, as in "src/**/*.{ts,tsx}". A pattern without a slash matches at any depth. ' +
      `What .gitignore lists is skipped unless you name its folder. Shows up to ${MAX_SHOWN} paths, sorted.`,
    inputSchema: {
      type: "object",
      properties: {
        pattern: { type: "string", minLength: 1, maxLength: 1000 },
        path: { type: "string", description: "The folder to search. Default: the working directory" },
      },
      required: ["pattern"],
    },
    isReadOnly: true,
    interruptBehavior: "cancel",
    timeoutMs: SEARCH_TIMEOUT_MS,
    touches: (input, context) => ({ reads: [split(input, context).root] }),
    checkPermissions: (input, context) => readPermission(workspace, split(input, context).root, context.cwd),
    renderToolUseMessage: ({ pattern, path }) => `Find ${pattern}${path ? ` in ${path}` : ""}`,
    async call(input, context) {
      const { root, glob } = split(input, context);
      if (!(await workspace.stat(root))) return `No files match: ${root} does not exist.`;
      const matches = glob === "" ? (): boolean => true : picomatch(glob, { dot: true });
      const prefixLength = root === "/" ? 1 : root.length + 1;
      const found: string[] = [];
      const onRecord = (path: string): boolean => {
        if (matches(path.slice(prefixLength)) && context.canRead(path)) found.push(path);
        return found.length < MAX_COUNTED;
      };
      const unread = await ripgrep(workspace, { args: ["--files"], root, separator: "\0", onRecord }, context);

      const lines = found
        .sort()
        .slice(0, MAX_SHOWN)
        .map((path) => displayPath(path, context.cwd));
      if (found.length === 0) lines.push("No files match.");
      if (found.length > MAX_SHOWN) {
        const total = `${found.length}${found.length === MAX_COUNTED ? " or more" : ""}`;
        lines.push(`[${MAX_SHOWN} of ${total} files are shown. Narrow the pattern or the path to see others.]`);
      }
      return [...lines, unread].join("\n").trimEnd();
    },
  });
}

/** The fixed start of a pattern is part of the folder to search, which is what permission is asked for. */
function split(
  { pattern, path = "." }: { pattern: string; path?: string },
  context: ToolContext,
): { root: string; glob: string } {
  const folder = absolutePath(path, context);
  if (!pattern.includes("/")) return { root: folder, glob: `**/${pattern}` };
  const { base, glob, negated } = picomatch.scan(pattern, { unescape: true });
  if (negated) return { root: folder, glob: pattern };
  return { root: base.startsWith("~") ? absolutePath(base, context) : resolve(folder, base), glob };
}
