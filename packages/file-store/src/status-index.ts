import { existsSync } from "node:fs";
import { rename } from "node:fs/promises";
import { dirname, join } from "node:path";
import type { SessionStatus } from "@halyard/core";
import { isMissing, makeFolder, namesIn, succeeds, sync, uniqueName } from "./files.js";
import type { Layout, SessionPaths } from "./layout.js";
import { type Claimant, type Lock, takeLock } from "./lock.js";
import { readInfo } from "./session-info.js";

// The index only says which logs are worth reading. A session that has a lock, live or not, may have
// any status. Every other has a mark in the folder of its status, or none if it is completed, so the
// usual run writes nothing here. A lock becomes a mark in one rename, which no crash can split.

const MARKED: readonly SessionStatus[] = ["idle", "running", "paused", "aborted", "limit_reached", "failed"];

/** Gives up the lock of a session that now has `status`, or that does not exist. */
export async function releaseAs(lock: Lock, paths: SessionPaths, status: SessionStatus | undefined): Promise<void> {
  const marks = marksOf(paths);
  for (const outdated of marks.filter((marked) => marked !== status).map(paths.mark)) {
    // Through the lock's folder, so that a writer that has been replaced removes nothing.
    if (await succeeds(rename(outdated, join(lock.folder, uniqueName())), "ENOENT")) await sync(dirname(outdated));
  }
  if (!needsMark(status) || marks.includes(status)) return lock.release();
  await makeFolder(dirname(paths.mark(status)));
  await lock.release(paths.mark(status));
}

/** Gives the folder names of a tenant's sessions that may have a status. */
type Index = (tenantName: string, status: SessionStatus) => string[];

export async function readIndex(layout: Layout, claimant: Claimant): Promise<Index> {
  if (isMissing(layout.indexSeal) && !isMissing(layout.tenants)) await rebuild(layout, claimant);
  // Before the marks, or a lock that became a mark in between would be missed.
  const lockedByTenant = new Map<string, Set<string>>();
  for (const [tenantName = "", name = ""] of namesIn(layout.locks).map((lock) => lock.split("."))) {
    lockedByTenant.set(tenantName, (lockedByTenant.get(tenantName) ?? new Set<string>()).add(name));
  }
  return (tenantName, status) => {
    const locked = lockedByTenant.get(tenantName) ?? [];
    const markedAs = (marked: SessionStatus): string[] => namesIn(layout.marks(tenantName, marked));
    if (MARKED.includes(status)) return [...new Set([...locked, ...markedAs(status)])];
    const unfinished = new Set(MARKED.flatMap(markedAs));
    for (const name of locked) unfinished.delete(name);
    return namesIn(layout.sessionsOf(tenantName)).filter((name) => !unfinished.has(name));
  };
}

/** Reads every log of a store that has come without its locks: from a backup, say. */
async function rebuild(layout: Layout, claimant: Claimant): Promise<void> {
  for (const tenantName of namesIn(layout.tenants)) {
    for (const name of namesIn(layout.sessionsOf(tenantName))) {
      await reindex(layout.sessionNamed(tenantName, name), claimant);
    }
  }
  await makeFolder(layout.indexSeal);
}

async function reindex(paths: SessionPaths, claimant: Claimant): Promise<void> {
  const status = (await readInfo(paths))?.status;
  if (marksOf(paths).join() === (needsMark(status) ? status : "")) return;
  const lock = await takeLock(paths.lock, claimant);
  // The next writer must still find that it is taking over.
  if (lock?.wasTakenOver) await lock.forfeit();
  else if (lock) await releaseAs(lock, paths, (await readInfo(paths))?.status);
}

function needsMark(status: SessionStatus | undefined): status is Exclude<SessionStatus, "completed"> {
  return status !== undefined && status !== "completed";
}

function marksOf(paths: SessionPaths): SessionStatus[] {
  return MARKED.filter((status) => existsSync(paths.mark(status)));
}
