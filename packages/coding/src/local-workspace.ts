import { randomUUID } from "node:crypto";
import { constants, createReadStream, type Stats } from "node:fs";
import { access, mkdir, open, readlink, realpath, rename, rm, stat, writeFile } from "node:fs/promises";
import { basename, dirname, isAbsolute, join } from "node:path";
import { unlessMissing } from "@halyard/tools";
import { spawnLocal } from "./local-process.js";
import type { Workspace } from "./workspace.js";

const READ_CHUNK_BYTES = 256 * 1024;

/** This machine's files and processes. */
export function localWorkspace(): Workspace {
  return {
    async stat(path) {
      const stats = await stat(path).catch(unlessMissing);
      if (!stats) return undefined;
      const kind = stats.isFile() ? "file" : stats.isDirectory() ? "directory" : "other";
      return { kind, size: stats.size, modifiedAt: stats.mtimeMs };
    },
    realPath,
    read: (path) => createReadStream(path, { highWaterMark: READ_CHUNK_BYTES }),
    async write(path, bytes) {
      const existing = await stat(path).catch(unlessMissing);
      if (!existing) await mkdir(dirname(path), { recursive: true });
      // A rename would part a file from its other names.
      await (existing?.nlink === 1 ? replaceFile(path, bytes, existing) : writeFile(path, bytes));
    },
    remove: (path) => rm(path, { force: true }),
    spawn: spawnLocal,
    ripgrep: () =>
      import("@vscode/ripgrep").then(
        ({ rgPath }) => rgPath,
        // A bundle carries no binary, so it uses the one on the PATH.
        () => "rg",
      ),
  };
}

async function realPath(path: string): Promise<string> {
  const resolved = await realpath(path).catch(unlessMissing);
  if (resolved !== undefined) return resolved;
  const parent = await realPath(dirname(path));
  const unresolved = join(parent, basename(path));
  const target = await readlink(unresolved).catch(() => undefined);
  if (target === undefined) return unresolved;
  // Not joined, since `..` after a link must be resolved and not cancelled out.
  return realPath(isAbsolute(target) ? target : `${parent}/${target}`);
}

/** Writes beside the file and renames, so that a full disk or a crash leaves the old content whole. */
async function replaceFile(path: string, bytes: Uint8Array, { mode, uid, gid }: Stats): Promise<void> {
  await access(path, constants.W_OK);
  const temporary = join(dirname(path), `.halyard-${randomUUID()}`);
  try {
    const file = await open(temporary, "wx", 0o600);
    try {
      await file.writeFile(bytes);
      await file.chown(uid, gid);
      await file.chmod(mode);
    } finally {
      await file.close();
    }
    await rename(temporary, path);
  } catch (error) {
    await rm(temporary, { force: true });
    // The file is ours to write, but not to replace: it has another owner, or is a mount point.
    if (!["EACCES", "EPERM", "EBUSY", "EROFS"].includes((error as NodeJS.ErrnoException).code ?? "")) throw error;
    await writeFile(path, bytes);
  }
}
