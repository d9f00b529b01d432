import { constants, existsSync, linkSync, renameSync, utimesSync } from "node:fs";
import { copyFile, type FileHandle, open, rename, truncate } from "node:fs/promises";
import { basename, join } from "node:path";
import {
  type AgentError,
  checkSequence,
  infoAfter,
  type Lease,
  type LogEntry,
  leaseLost,
  type SessionKey,
  type SessionStatus,
} from "@halyard/core";
import { makeFolder, OWNER_ONLY_FILE, succeedsNow, sync, uniqueName, withDraft, writeSynced } from "./files.js";
import type { Layout, SessionPaths } from "./layout.js";
import { LeaseKeeper } from "./lease-keeper.js";
import type { Lock } from "./lock.js";
import { NEWLINE, withLog } from "./log-reader.js";
import { readInfo } from "./session-info.js";
import { releaseAs } from "./status-index.js";

interface Grant {
  readonly layout: Layout;
  readonly session: SessionKey;
  readonly paths: SessionPaths;
  readonly lock: Lock;
  readonly leaseMs: number;
  readonly onLost: ((error: AgentError) => void) | undefined;
}

/** Where the whole entries of a log end, and what lies after them. */
interface Tail {
  readonly lastSeq: number;
  readonly end: number;
  readonly lacksNewline: boolean;
  readonly torn: Buffer | undefined;
}

/** Writes one session's log while it holds the lock. */
export class FileLease implements Lease {
  readonly warnings: { code: string; message: string }[] = [];
  readonly #grant: Grant;
  readonly #paths: SessionPaths;
  readonly #keeper: LeaseKeeper;
  /** Unset until the lease is handed out. */
  #onLost: Grant["onLost"];
  #handle: FileHandle | undefined;
  #lastSeq = 0;
  /** What the next write must start with, to end the last line. */
  #separator = "";
  #written: Promise<void> = Promise.resolve();
  #isLockDurable = false;
  /** What the status index is to be told on release. */
  #status: SessionStatus | "unchanged" | "unknown";

  private constructor(grant: Grant) {
    this.#grant = grant;
    this.#paths = grant.paths;
    this.#status = grant.lock.wasTakenOver ? "unknown" : "unchanged";
    this.#keeper = new LeaseKeeper({
      ...grant,
      renew: () => grant.lock.renew(),
      onLost: (error) => this.#onLost?.(error),
    });
  }

  /** `undefined` if the lock was lost again before the log was ready. */
  static async open(grant: Grant): Promise<FileLease | undefined> {
    const lease = new FileLease(grant);
    try {
      await lease.#prepareLog();
      lease.#onLost = grant.onLost;
      return lease;
    } catch (error) {
      lease.#keeper.end();
      await lease.#handle?.close();
      if (!grant.lock.isHeld) return undefined;
      await grant.lock.forfeit();
      throw error;
    }
  }

  async append(entries: readonly LogEntry[]): Promise<void> {
    if (this.#keeper.hasEnded || !this.#grant.lock.isHeld) throw this.#keeper.lose();
    if (entries.length === 0) return;
    checkSequence(this.#grant.session, this.#lastSeq, entries);
    const text = this.#separator + entries.map((entry) => `${JSON.stringify(entry)}\n`).join("");
    this.#separator = "";
    this.#lastSeq += entries.length;
    // A failed write may leave half a line, so every write after it fails too.
    this.#written = this.#written.then(() => this.#write(entries, text));
    return this.#written;
  }

  async release(): Promise<void> {
    this.#keeper.end();
    await this.#written.catch(() => {});
    await this.#handle?.close();
    // A lock that is left behind keeps the index right, until the next writer mends it.
    await this.#unlock().catch(() => this.#grant.lock.forfeit());
    // Wakes whoever watches the session's folder.
    const now = new Date();
    succeedsNow(() => utimesSync(this.#paths.folder, now, now), "ENOENT");
  }

  async #unlock(): Promise<void> {
    const { lock } = this.#grant;
    if (this.#status === "unchanged" || !lock.isHeld) return lock.release();
    const status = this.#status === "unknown" ? (await readInfo(this.#paths))?.status : this.#status;
    await releaseAs(lock, this.#paths, status);
  }

  async #write(entries: readonly LogEntry[], text: string): Promise<void> {
    const { status, parentId } = infoAfter(this.#grant.session, undefined, entries);
    const statusAfter = status === "idle" && this.#handle ? this.#status : status;
    this.#status = "unknown";
    try {
      if (!this.#handle) await this.#startLog(text, parentId);
      else {
        await this.#makeFindable(parentId);
        await appendSynced(this.#handle, text);
      }
      this.#status = statusAfter;
    } finally {
      // Whoever takes over after this check copies the log after it too, so the entries are safe.
      this.#checkLock();
    }
  }

  /** The log appears whole, so that a crash cannot leave half a fork. */
  async #startLog(text: string, parentId: string | undefined): Promise<void> {
    const { session, lock } = this.#grant;
    const { folder, key, log } = this.#paths;
    const draft = join(lock.folder, uniqueName());
    this.#handle = await open(draft, "ax", OWNER_ONLY_FILE);
    await makeFolder(folder);
    // The key needs no draft: it is read only once there is a log, and every writer puts the same bytes in it.
    const keyFile = await open(key, constants.O_WRONLY | constants.O_CREAT, OWNER_ONLY_FILE);
    const keyText = JSON.stringify({ tenant: session.tenant, id: session.id });
    await Promise.all([
      appendSynced(this.#handle, text),
      appendSynced(keyFile, keyText).finally(() => keyFile.close()),
      this.#makeFindable(parentId),
    ]);
    renameSync(draft, log);
    await sync(folder);
  }

  /** Comes before the entries, so that no crash leaves a run that recovery misses, or a child that deletion misses. */
  async #makeFindable(parentId: string | undefined): Promise<void> {
    const { layout, session } = this.#grant;
    if (!this.#isLockDurable) await sync(layout.locks);
    this.#isLockDurable = true;
    if (parentId === undefined) return;
    const { children } = layout.session({ ...session, id: parentId });
    await makeFolder(children);
    succeedsNow(() => linkSync(this.#paths.key, join(children, basename(this.#paths.folder))), "EEXIST");
    await sync(children);
  }

  #checkLock(): void {
    if (!this.#grant.lock.isHeld) throw this.#keeper.lose();
  }

  async #prepareLog(): Promise<void> {
    const { lock } = this.#grant;
    let tail = lock.wasTakenOver ? undefined : await readTail(this.#paths.log);
    if (lock.wasTakenOver || tail?.torn) tail = await withDraft(lock.folder, (copy) => this.#replaceLog(copy));
    this.#lastSeq = tail?.lastSeq ?? 0;
    this.#separator = tail?.lacksNewline ? "\n" : "";
    if (this.#lastSeq > 0) this.#handle = await open(this.#paths.log, constants.O_WRONLY | constants.O_APPEND);
    // Otherwise this could be the file of a writer that took over in between.
    if (!lock.isHeld) throw leaseLost(this.#grant.session);
  }

  /**
   * Puts a repaired copy in the log's place. This is the fence: a writer that was frozen just before
   * a write wakes up holding a file that is no longer the log.
   */
  async #replaceLog(copy: string): Promise<Tail | undefined> {
    const { folder, log } = this.#paths;
    if (!existsSync(log)) return undefined;
    await copyFile(log, copy, constants.COPYFILE_FICLONE);
    const tail = await readTail(copy, log);
    if (tail?.torn) {
      const kept = join(folder, `torn-${tail.lastSeq + 1}-${uniqueName()}`);
      await writeSynced(kept, tail.torn);
      await truncate(copy, tail.end);
      const problem = `${log} ended in an unfinished record of ${tail.torn.length} bytes, now moved to ${kept}.`;
      this.warnings.push({ code: "log_repaired", message: `${problem} All ${tail.lastSeq} whole entries are kept.` });
    }
    await sync(copy);
    await rename(copy, log);
    await sync(folder);
    return tail;
  }
}

async function appendSynced(handle: FileHandle, text: string): Promise<void> {
  await handle.appendFile(text);
  await handle.datasync();
}

function readTail(path: string, shownPath = path): Promise<Tail | undefined> {
  return withLog(
    path,
    async (log) => {
      const last = await log.findLast(() => true);
      const end = last?.end ?? 0;
      const rest = await log.bytes(Math.max(0, end - 1));
      const afterEnd = rest.subarray(last ? 1 : 0);
      return {
        lastSeq: last?.entry.seq ?? 0,
        end,
        lacksNewline: last !== undefined && rest[0] !== NEWLINE,
        torn: afterEnd.toString().trim() === "" ? undefined : afterEnd,
      };
    },
    shownPath,
  );
}
