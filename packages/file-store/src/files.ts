import { createHash, randomUUID } from "node:crypto";
import { closeSync, fsync, openSync, readdirSync, readFileSync, statSync } from "node:fs";
import { mkdir, open, rename, rm } from "node:fs/promises";
import { dirname, join } from "node:path";
import { promisify } from "node:util";
import { AgentError } from "@halyard/core";

export const OWNER_ONLY_FILE = 0o600;
export const OWNER_ONLY_FOLDER = 0o700;
const MAX_WRITE_ATTEMPTS = 20;
const syncDescriptor = promisify(fsync);

/** A file name for any text: a readable start, and a hash that keeps it apart on every file system. */
export function fileNameOf(text: string): string {
  const readable = text.slice(0, 40).replace(/[^\w-]/g, "_");
  // JSON keeps lone surrogates apart, where UTF-8 would not.
  return `${readable.toLowerCase()}_${createHash("sha256").update(JSON.stringify(text)).digest("hex").slice(0, 32)}`;
}

export function uniqueName(): string {
  return randomUUID();
}

export function hasCode(error: unknown, ...codes: readonly string[]): boolean {
  return codes.includes((error as NodeJS.ErrnoException).code ?? "");
}

/** `false` if the operation fails with one of `codes`: that is how a race between processes is lost. */
export async function succeeds(operation: Promise<unknown>, ...codes: readonly string[]): Promise<boolean> {
  try {
    await operation;
    return true;
  } catch (error) {
    if (hasCode(error, ...codes)) return false;
    throw error;
  }
}

export function succeedsNow(operation: () => void, ...codes: readonly string[]): boolean {
  try {
    operation();
    return true;
  } catch (error) {
    if (hasCode(error, ...codes)) return false;
    throw error;
  }
}

/** What renaming a folder fails with when the new name is a folder with something in it. */
export const FOLDER_IN_USE = ["ENOTEMPTY", "EEXIST"];

export function undefinedIfMissing(error: unknown): undefined {
  if (!hasCode(error, "ENOENT")) throw error;
}

/** Far cheaper than the error of a read. Unlike `existsSync`, it does not take a refusal for absence. */
export function isMissing(path: string): boolean {
  return statSync(path, { throwIfNoEntry: false }) === undefined;
}

// Small reads and changes of names are synchronous: in the page cache they cost less than one trip to
// the thread pool. Making a file or a folder, or waiting for the disk, can take far longer, and is not.
export function namesIn(folder: string): string[] {
  if (isMissing(folder)) return [];
  try {
    // Leaves out drafts, and what a file browser puts there.
    return readdirSync(folder).filter((name) => !name.startsWith("."));
  } catch (error) {
    return undefinedIfMissing(error) ?? [];
  }
}

export function readJson<Value>(path: string): Value | undefined {
  try {
    return parseJson(readFileSync(path, "utf8"), path);
  } catch (error) {
    return undefinedIfMissing(error);
  }
}

export function parseJson<Value>(text: string, path: string): Value {
  try {
    return JSON.parse(text) as Value;
  } catch (cause) {
    throw new AgentError("log_corrupt", `${path} is damaged: it is not JSON. Restore it from a backup.`, { cause });
  }
}

/** Makes a file's content, or the names in a folder, survive a loss of power. */
export async function sync(path: string): Promise<void> {
  const descriptor = openSync(path, "r");
  await syncDescriptor(descriptor).finally(() => closeSync(descriptor));
}

export async function syncUnlessDeleted(path: string): Promise<void> {
  await sync(path).catch(undefinedIfMissing);
}

/** A write whose folder is deleted under it starts again, as if it had come after the deletion. */
export async function despiteDeletion<Result>(write: () => Promise<Result>): Promise<Result> {
  for (let attempt = 1; ; attempt++) {
    try {
      return await write();
    } catch (error) {
      // A recursive mkdir says ENOTDIR of a parent that vanishes as it looks.
      if (attempt === MAX_WRITE_ATTEMPTS || !hasCode(error, "ENOENT", "ENOTDIR")) throw error;
    }
  }
}

export async function makeFolder(path: string): Promise<void> {
  const firstMade = isMissing(path) && (await mkdir(path, { recursive: true, mode: OWNER_ONLY_FOLDER }));
  if (!firstMade) return;
  for (let made = path; made.length >= firstMade.length; made = dirname(made)) await sync(dirname(made));
}

export async function writeSynced(path: string, content: string | Uint8Array): Promise<void> {
  const handle = await open(path, "wx", OWNER_ONLY_FILE);
  try {
    await handle.writeFile(content);
    await handle.datasync();
  } finally {
    await handle.close();
  }
}

/** Gives `work` a path in `folder` at which to prepare something, and removes whatever it leaves there. */
export async function withDraft<Result>(folder: string, work: (draft: string) => Promise<Result>): Promise<Result> {
  const draft = join(folder, `.draft-${uniqueName()}`);
  try {
    return await work(draft);
  } finally {
    if (!isMissing(draft)) await remove(draft);
  }
}

/** Readers see the old value or the new one, whenever the writer dies. */
export async function replaceJson(path: string, value: unknown): Promise<void> {
  const folder = dirname(path);
  await makeFolder(folder);
  await withDraft(folder, async (draft) => {
    await writeSynced(draft, JSON.stringify(value));
    await rename(draft, path);
  });
  await sync(folder);
}

/** Nobody sees the folder half removed. */
export function removeAtOnce(folder: string): Promise<void> {
  return withDraft(dirname(folder), async (trash) => {
    if (await succeeds(rename(folder, trash), "ENOENT")) await syncUnlessDeleted(dirname(folder));
  });
}

export function remove(path: string): Promise<void> {
  return rm(path, { recursive: true, force: true, maxRetries: 3 });
}
