import { readFile, stat } from "node:fs/promises";
import { resolve } from "node:path";
import { structuredPatch } from "diff";
import type { Preview } from "./state/dialog.js";

const MAX_FILE_BYTES = 2 ** 20;
const MAX_CHANGED_LINES = 1000;

type Input = Readonly<Record<string, unknown>>;

/** What a call would do. Where nothing better can be shown, that is its whole input. */
export async function previewOf(toolName: string, input: Input, cwd: string): Promise<Preview> {
  if (toolName === "Bash") return { kind: "code", language: "bash", text: String(input.command) };
  const diff = toolName === "Edit" || toolName === "Write" ? await diffOf(toolName, input, cwd) : undefined;
  return diff ?? { kind: "code", language: "json", text: JSON.stringify(input, null, 2) };
}

async function diffOf(toolName: string, input: Input, cwd: string): Promise<Preview | undefined> {
  const path = String(input.file_path);
  const before = await contentOf(resolve(cwd, path));
  if (before === undefined) return undefined;
  const after = toolName === "Write" ? withLf(input.content) : edited(before, input);
  const options = { context: 3, maxEditLength: MAX_CHANGED_LINES };
  const hunks = structuredPatch("", "", before, after, "", "", options)?.hunks;
  return hunks?.length ? { kind: "diff", path, hunks } : undefined;
}

function edited(text: string, { old_string, new_string, replace_all }: Input): string {
  // A function, so that `$&` in the new text stays as it is.
  return text[replace_all ? "replaceAll" : "replace"](withLf(old_string), () => withLf(new_string));
}

/** A file that does not exist yet is empty. */
async function contentOf(path: string): Promise<string | undefined> {
  try {
    const info = await stat(path);
    return info.isFile() && info.size <= MAX_FILE_BYTES ? withLf(await readFile(path, "utf8")) : undefined;
  } catch (error) {
    return (error as NodeJS.ErrnoException).code === "ENOENT" ? "" : undefined;
  }
}

function withLf(text: unknown): string {
  return String(text).replaceAll("\r\n", "\n");
}
