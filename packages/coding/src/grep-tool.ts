import { CUT_MARGIN_CHARS, isHandled, redact, safeStart } from "@halyard/core";
import { type AnyTool, defineTool, type Infer, type ToolContext } from "@halyard/tools";
import { absolutePath, displayPath, readPermission } from "./paths.js";
import { ripgrep, SEARCH_TIMEOUT_MS } from "./ripgrep.js";
import type { Workspace } from "./workspace.js";

const DEFAULT_LIMIT = 250;
const MAX_LIMIT = 2000;
const MAX_SHOWN_CHARS = 40_000;
const MAX_LINE_CHARS = 400;
/** What ripgrep puts after a line that it has cut. */
const CUT_MARK = " [... omitted end of long line]";
/** Up to this many lines are gathered from a parallel search and sorted here. */
const MAX_GATHERED_LINES = 20_000;

const contextLines = { type: "integer", minimum: 0, maximum: 200 } as const;
const inputSchema = {
  type: "object",
  properties: {
    pattern: { type: "string", minLength: 1, maxLength: 10_000, description: "A regular expression, as for ripgrep" },
    path: { type: "string", description: "A file or folder. Default: the working directory" },
    glob: { type: "string", description: 'Only files that match, such as "*.{ts,tsx}"' },
    type: { type: "string", description: 'Only files of a ripgrep type, such as "py"' },
    output_mode: { enum: ["content", "files_with_matches", "count"], description: "Default: files_with_matches" },
    "-A": { ...contextLines, description: "Lines to show after a match" },
    "-B": { ...contextLines, description: "Lines to show before a match" },
    "-C": { ...contextLines, description: "Lines to show on both sides" },
    context: { ...contextLines, description: "The same as -C" },
    "-n": { type: "boolean", description: "Line numbers. Default: true" },
    "-i": { type: "boolean", description: "Ignore case" },
    "-o": { type: "boolean", description: "Show only the part that matches" },
    head_limit: { type: "integer", minimum: 0, description: `Lines of output. Default: ${DEFAULT_LIMIT}` },
    offset: { type: "integer", minimum: 0, maximum: 100_000, description: "Lines of output to skip" },
    multiline: { type: "boolean", description: "Lets a match span lines, and . match a newline" },
  },
  required: ["pattern"],
} as const;

type GrepInput = Infer<typeof inputSchema>;

interface Hit {
  readonly path: string;
  readonly text: string;
}

export function grepTool(workspace: Workspace): AnyTool {
  return defineTool({
    name: "Grep",
    description:
      "Searches the contents of files with ripgrep, skipping what .gitignore lists. " +
      'It lists the files that match; set output_mode to "content" for the lines. Use it instead of grep in a shell.',
    inputSchema,
    isReadOnly: true,
    interruptBehavior: "cancel",
    timeoutMs: SEARCH_TIMEOUT_MS,
    touches: ({ path = "." }, context) => ({ reads: [absolutePath(path, context)] }),
    checkPermissions: ({ path = "." }, context) => readPermission(workspace, absolutePath(path, context), context.cwd),
    renderToolUseMessage: ({ pattern, path }) => `Search for ${pattern}${path ? ` in ${path}` : ""}`,
    async call(input, context) {
      const { offset = 0, head_limit = DEFAULT_LIMIT } = input;
      const end = offset + Math.min(head_limit || MAX_LIMIT, MAX_LIMIT);
      const margin = isHandled(redact, context.run.deps.extensions) ? CUT_MARGIN_CHARS : 0;
      const args = argsFor(input, end + 1, MAX_LINE_CHARS + margin);
      // Pages need a fixed order. Ripgrep's own sorting uses one thread, so it is kept for large results.
      let found = await gather(workspace, input, args, MAX_GATHERED_LINES, context);
      if (found.isCut) found = await gather(workspace, input, [...args, "--sort=path"], end + 1, context);
      else found.hits.sort((a, b) => (a.path === b.path ? 0 : a.path < b.path ? -1 : 1));
      return [...page(found.hits, offset, end, context), found.unread].join("\n").trimEnd();
    },
  });
}

function argsFor(input: GrepInput, maxMatchesPerFile: number, maxColumns: number): string[] {
  const { pattern, glob, type, output_mode = "files_with_matches" } = input;
  const args = [`--regexp=${pattern}`, "--with-filename", "--crlf"];
  if (input["-i"]) args.push("--ignore-case");
  if (input.multiline) args.push("--multiline", "--multiline-dotall");
  // A glob that matches everything would only bring ignored files back in.
  if (glob && !/^[*/]+$/.test(glob)) args.push(`--glob=${glob}`);
  if (type) args.push(`--type=${type}`);
  if (output_mode !== "content") return [...args, output_mode === "count" ? "--count" : "--files-with-matches"];

  const around = input["-C"] ?? input.context ?? 0;
  if (input["-o"]) args.push("--only-matching");
  return [
    ...args,
    input["-n"] === false ? "--no-line-number" : "--line-number",
    `--before-context=${input["-B"] ?? around}`,
    `--after-context=${input["-A"] ?? around}`,
    `--max-count=${maxMatchesPerFile}`,
    `--max-columns=${maxColumns}`,
    "--max-columns-preview",
    "--no-context-separator",
    "--no-heading",
  ];
}

async function gather(
  workspace: Workspace,
  { path: root = ".", output_mode = "files_with_matches" }: GrepInput,
  args: readonly string[],
  maxHits: number,
  context: ToolContext,
): Promise<{ hits: Hit[]; isCut: boolean; unread: string }> {
  const listsFiles = output_mode === "files_with_matches";
  const hits: Hit[] = [];
  let previous = { path: "", isShown: false };
  let pathStart = "";
  const onRecord = (record: string): boolean => {
    const pathEnd = listsFiles ? record.length : record.indexOf("\0");
    // Either a path with a newline in it, whose rest follows, or a remark on a binary file.
    if (pathEnd < 0) pathStart = record.includes("binary file") ? "" : `${pathStart}${record}\n`;
    if (pathEnd < 0) return true;
    const path = pathStart + record.slice(0, pathEnd);
    pathStart = "";
    if (path !== previous.path) previous = { path, isShown: context.canRead(path) };
    const text = listsFiles ? "" : `:${record.slice(pathEnd + 1).replace(/\r$/, "")}`;
    if (previous.isShown) hits.push({ path: previous.path, text });
    return hits.length < maxHits;
  };
  const search = { args, root: absolutePath(root, context), separator: listsFiles ? "\0" : "\n", onRecord } as const;
  const unread = await ripgrep(workspace, search, context);
  return { hits, isCut: hits.length >= maxHits, unread };
}

function page(hits: readonly Hit[], offset: number, end: number, { cwd, run }: ToolContext): string[] {
  const lines: string[] = [];
  let chars = 0;
  for (const { path, text } of hits.slice(offset, end)) {
    if (chars > MAX_SHOWN_CHARS) break;
    // Ripgrep leaves more than is shown when a redactor must see past the cut.
    const shownChars = (/^:(\d+[:-])?/.exec(text)?.[0].length ?? 0) + MAX_LINE_CHARS;
    const isLong = text.length > shownChars + CUT_MARK.length;
    const line = displayPath(path, cwd) + (isLong ? safeStart(text, shownChars, run).toWellFormed() + CUT_MARK : text);
    lines.push(line);
    chars += line.length + 1;
  }
  if (lines.length === 0) return [hits.length === 0 ? "No matches." : `There are only ${hits.length} lines of output.`];
  const next = offset + lines.length;
  if (lines.some((line) => line.endsWith(CUT_MARK))) {
    lines.push(
      `[Lines are cut at ${MAX_LINE_CHARS} characters. To see a match deep in one, use -o with .{0,100} around it.]`,
    );
  }
  if (next < hits.length) lines.push(`[There is more. Search on with offset ${next}, or narrow the search.]`);
  return lines;
}
