import { existsSync, renameSync, rmdirSync, statSync } from "node:fs";
import { mkdir, readdir, rename, utimes } from "node:fs/promises";
import { dirname, join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import {
  FOLDER_IN_USE,
  namesIn,
  OWNER_ONLY_FOLDER,
  remove,
  succeeds,
  succeedsNow,
  undefinedIfMissing,
  uniqueName,
  withDraft,
} from "./files.js";
import type { ProcessIdentity } from "./process-identity.js";

const SEIZED = ".seized";
const SEIZE_RETRY_MS = 10;

export interface Claimant {
  readonly identity: ProcessIdentity;
  readonly leaseMs: number;
}

/**
 * A lock is a folder with one folder in it, named after the holder. Taking over renames that inner
 * folder, so only one contender wins, and every path of the old holder's leads nowhere from then on.
 */
export class Lock {
  /** A rename into or out of this folder succeeds only while the lock is held. */
  readonly folder: string;
  /** Whether the last holder did not release it, and so may still have the log open. */
  readonly wasTakenOver: boolean;

  constructor(folder: string, wasTakenOver: boolean) {
    this.folder = folder;
    this.wasTakenOver = wasTakenOver;
  }

  get isHeld(): boolean {
    return existsSync(this.folder);
  }

  renew(): Promise<boolean> {
    const now = new Date();
    return succeeds(utimes(this.folder, now, now), "ENOENT");
  }

  /** With `remainsAt`, the holder's folder is moved there, empty, in the step that ends the lock. */
  async release(remainsAt?: string): Promise<void> {
    if (remainsAt !== undefined) {
      for (const name of (await readdir(this.folder).catch(undefinedIfMissing)) ?? [])
        await remove(join(this.folder, name));
      await succeeds(rename(this.folder, remainsAt), "ENOENT");
    } else if (!succeedsNow(() => rmdirSync(this.folder), "ENOENT", ...FOLDER_IN_USE)) await remove(this.folder);
    succeedsNow(() => rmdirSync(dirname(this.folder)), "ENOENT", ...FOLDER_IN_USE);
  }

  /** Gives the lock up as if it had expired, so that the next holder takes it over in turn. */
  async forfeit(): Promise<void> {
    await succeeds(rename(this.folder, join(dirname(this.folder), `forfeited.${uniqueName()}`)), "ENOENT");
  }
}

/** `undefined` if it has a live holder, or if someone else is quicker. */
export async function takeLock(path: string, claimant: Claimant): Promise<Lock | undefined> {
  const [holder] = namesIn(path);
  return holder !== undefined && isAlive(path, holder, claimant.identity) ? undefined : claim(path, holder, claimant);
}

/** Takes the lock from any writer. It waits for another that has seized it, or the two could trade it for ever. */
export async function seizeLock(path: string, claimant: Claimant): Promise<Lock> {
  for (; ; await sleep(SEIZE_RETRY_MS)) {
    const [holder] = namesIn(path);
    if (holder?.endsWith(SEIZED) && isAlive(path, holder, claimant.identity)) continue;
    const lock = await claim(path, holder, claimant, SEIZED);
    if (lock) return lock;
  }
}

export function hasLiveHolder(path: string, identity: ProcessIdentity): boolean {
  return namesIn(path).some((holder) => isAlive(path, holder, identity));
}

async function claim(
  path: string,
  holder: string | undefined,
  claimant: Claimant,
  mark = "",
): Promise<Lock | undefined> {
  const name = [claimant.identity.name, Date.now(), claimant.leaseMs, uniqueName()].join(".") + mark;
  const folder = join(path, name);
  const hasWon = await (holder ? succeeds(rename(join(path, holder), folder), "ENOENT") : createLock(path, name));
  return hasWon ? new Lock(folder, holder !== undefined) : undefined;
}

function createLock(path: string, holder: string): Promise<boolean> {
  return withDraft(dirname(path), async (draft) => {
    await mkdir(join(draft, holder), { recursive: true, mode: OWNER_ONLY_FOLDER });
    // A file browser may have left this behind, and the rename needs the folder to be empty.
    if (existsSync(path)) await remove(join(path, ".DS_Store"));
    return succeedsNow(() => renameSync(draft, path), ...FOLDER_IN_USE);
  });
}

function isAlive(path: string, holder: string, identity: ProcessIdentity): boolean {
  const [processName = "", takenAt, leaseMs] = holder.split(".");
  if (leaseMs === undefined) return false;
  // A folder that was just taken over still has the old holder's time.
  const renewedAt = statSync(join(path, holder), { throwIfNoEntry: false })?.mtimeMs ?? 0;
  return Math.max(renewedAt, Number(takenAt)) + Number(leaseMs) > Date.now() && !identity.hasDied(processName);
}
