import { StringDecoder } from "node:string_decoder";
import { onAbort } from "@halyard/core";
import type { ToolContext } from "@halyard/tools";
import { OutputBuffer } from "./output-buffer.js";
import type { Workspace } from "./workspace.js";

export const SEARCH_TIMEOUT_MS = 60_000;
const MAX_ERROR_BYTES = 2000;

// Hidden files are searched, since configuration lives in them; .gitignore counts outside a repository too.
const COMMON_ARGS = ["--no-config", "--hidden", "--no-require-git", "--no-mmap", "--null", "--color=never"];
const VERSION_CONTROL = ["--glob=!.git", "--glob=!.hg", "--glob=!.svn"];

export interface Search {
  readonly args: readonly string[];
  /** An absolute file or folder. */
  readonly root: string;
  readonly separator: "\n" | "\0";
  /** Returns false to end the search. */
  readonly onRecord: (record: string) => boolean;
}

/** Runs ripgrep and hands over its output record by record. Gives what it said of files that it could not read. */
export async function ripgrep(workspace: Workspace, search: Search, context: ToolContext): Promise<string> {
  const info = await workspace.stat(search.root);
  if (!info) throw new Error(`${search.root} does not exist.`);
  if (info.kind === "other") throw new Error(`${search.root} is a device, pipe or socket.`);
  const child = await workspace.spawn({
    program: await workspace.ripgrep(),
    args: [...COMMON_ARGS, ...search.args, ...VERSION_CONTROL, "--", search.root],
    // A glob with a slash is matched from here.
    cwd: info.kind === "directory" ? search.root : "/",
    env: context.env,
  });
  const stopListening = onAbort(context.signal, () => void child.kill());
  const errors = new OutputBuffer(MAX_ERROR_BYTES);
  try {
    const [hadOutput] = await Promise.all([
      readRecords(child.stdout, search, () => void child.kill()),
      errors.fill(child.stderr),
    ]);
    const { code } = await child.exited;
    context.signal.throwIfAborted();
    const said = errors.take().trim();
    if (code === 2 && !hadOutput && !said.includes("(os error")) throw new Error(said);
    return code === 2 ? said : "";
  } finally {
    stopListening();
  }
}

async function readRecords(output: AsyncIterable<Uint8Array>, search: Search, stop: () => void): Promise<boolean> {
  const decoder = new StringDecoder();
  let unfinished = "";
  let hadOutput = false;
  for await (const chunk of output) {
    hadOutput = true;
    const records = (unfinished + decoder.write(chunk)).split(search.separator);
    unfinished = records.pop() ?? "";
    if (records.every((record) => search.onRecord(record))) continue;
    stop();
    break;
  }
  return hadOutput;
}
