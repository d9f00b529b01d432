import type { Workspace } from "./workspace.js";

/** All of a file's bytes. `buffer` of node:stream/consumers goes through a Blob, at several times the cost. */
export async function readWhole(workspace: Workspace, path: string): Promise<Buffer> {
  const chunks: Uint8Array[] = [];
  for await (const chunk of workspace.read(path)) chunks.push(chunk);
  return Buffer.concat(chunks);
}
