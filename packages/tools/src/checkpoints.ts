import type { LogEntry, RunScope } from "@halyard/core";
import { sharedEnds } from "./shared-ends.js";

/** How `session.rewindFiles` reaches the files that a tool has changed. `undefined` stands for no file. */
export interface RewindableFiles {
  read(path: string): Promise<Uint8Array | undefined>;
  restore(path: string, bytes: Uint8Array | undefined): Promise<void>;
}

export interface FileChange {
  readonly toolName: string;
  readonly path: string;
  readonly before: Uint8Array | undefined;
  readonly after: Uint8Array | undefined;
}

/** The way back from one change. Only the part that differs is kept, so its size follows the edit and not the file. */
export type Checkpoint = {
  readonly toolName: string;
  readonly path: string;
  /** Digests of the content, or `null` for no file. */
  readonly before: string | null;
  readonly after: string | null;
  /** How many bytes at each end stayed as they were. */
  readonly head: number;
  readonly tail: number;
  /** Names the bytes that were between them, if there were any. */
  readonly blob?: string | undefined;
};

const NOTE = "file_checkpoint";
const EMPTY = new Uint8Array();

/** Call it just before the change. A child's changes are kept with its root, so that one rewind covers them all. */
export async function saveCheckpoint(run: RunScope, { toolName, path, ...change }: FileChange): Promise<void> {
  let keeper = run;
  while (keeper.parent && !keeper.parent.hasEnded) keeper = keeper.parent;
  const { before: old = EMPTY, after: fresh = EMPTY } = change;
  const { head, tail } = sharedEnds(old, fresh);

  const [before, after] = await Promise.all([digestOf(change.before), digestOf(change.after)]);
  const replaced = old.subarray(head, old.length - tail);
  const blob = replaced.length > 0 ? `checkpoint-${before}-${head}-${tail}` : undefined;
  if (blob) await keeper.store.putBlob(keeper.session, blob, Buffer.from(replaced).toString("base64"));
  const data: Checkpoint = { toolName, path, before, after, head, tail, blob };
  await keeper.append({ type: "noted", name: NOTE, data });
}

export function checkpointIn(entry: LogEntry): Checkpoint | undefined {
  return entry.type === "noted" && entry.name === NOTE ? (entry.data as Checkpoint) : undefined;
}

/** What the file held before these changes, given what it holds now. Throws if anything else has changed it. */
export async function contentBefore(
  checkpoints: readonly Checkpoint[],
  current: Uint8Array | undefined,
  { store, session }: RunScope,
): Promise<Uint8Array | undefined> {
  let bytes = current;
  let digest = await digestOf(current);
  for (const { before, after, head, tail, blob } of checkpoints.toReversed()) {
    // The write failed, or the process died just before it.
    if (digest === before) continue;
    if (digest !== after) throw new Error("Something else has changed it since.");
    const replaced = Buffer.from((blob && (await store.getBlob(session, blob))) ?? "", "base64");
    const kept = bytes ?? EMPTY;
    const parts = [kept.subarray(0, head), replaced, kept.subarray(kept.length - tail)];
    bytes = before === null ? undefined : Buffer.concat(parts);
    digest = before;
  }
  if (digest !== (await digestOf(bytes))) throw new Error("Its checkpoint is missing from the store, or damaged.");
  return bytes;
}

async function digestOf(bytes: Uint8Array | undefined): Promise<string | null> {
  if (!bytes) return null;
  return Buffer.from(await crypto.subtle.digest("SHA-256", bytes as Uint8Array<ArrayBuffer>)).toString("base64url");
}
