import { createHash } from "node:crypto";
import type { ToolContext } from "@halyard/tools";
import { readWhole } from "./read-whole.js";
import type { FileInfo, Workspace } from "./workspace.js";

/** Write and Edit hold the whole file in memory, and refuse a larger one. */
export const MAX_EDITABLE_BYTES = 16 * 1024 * 1024;

const stateKey = (realPath: string): string => `file:${realPath}`;

// Content and not time, so that a file that was only touched still counts as seen.
function fingerprint(bytes: Uint8Array): string {
  return createHash("sha256").update(bytes).digest("base64url").slice(0, 22);
}

/** Notes that the model knows the file as it now is. */
export function markSeen({ state }: ToolContext, realPath: string, bytes: Uint8Array): void {
  state.set(stateKey(realPath), fingerprint(bytes));
}

export function requireFile(path: string, info: FileInfo | undefined): asserts info is FileInfo {
  if (!info) throw new Error(`${path} does not exist. Use Glob to find the right path.`);
  if (info.kind === "directory") throw new Error(`${path} is a directory. Use Glob to list it.`);
  if (info.kind === "other") throw new Error(`${path} is a device, pipe or socket, not a file.`);
}

/** The bytes of a file that is about to be changed. Throws unless they are the ones that the model has seen. */
export async function readForChange(workspace: Workspace, realPath: string, context: ToolContext): Promise<Buffer> {
  const info = await workspace.stat(realPath);
  requireFile(realPath, info);
  if (info.size > MAX_EDITABLE_BYTES) {
    throw new Error(`${realPath} is over ${MAX_EDITABLE_BYTES} bytes, too large to change here. Use a shell command.`);
  }
  const bytes = await readWhole(workspace, realPath);
  requireText(realPath, bytes);
  const seen = context.state.get(stateKey(realPath));
  if (seen === undefined) throw new Error(`Read ${realPath} before you change it.`);
  if (seen !== fingerprint(bytes)) throw new Error(`${realPath} has changed since you read it. Read it again first.`);
  return bytes;
}

export function requireText(path: string, bytes: Uint8Array): void {
  if (!bytes.subarray(0, 8192).includes(0)) return;
  throw new Error(`${path} is binary, or text in an unsupported encoding such as UTF-16. Use a shell command on it.`);
}
