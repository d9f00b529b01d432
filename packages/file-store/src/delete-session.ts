import { rename } from "node:fs/promises";
import { basename, dirname, join } from "node:path";
import type { SessionKey } from "@halyard/core";
import { remove, succeeds, sync, uniqueName } from "./files.js";
import type { Layout } from "./layout.js";
import { Listing } from "./listing.js";
import { type Claimant, seizeLock } from "./lock.js";
import { readInfo } from "./session-info.js";
import { releaseAs } from "./status-index.js";

/** Children go first, so that a deletion that was cut short can be repeated. */
export async function deleteSession(
  layout: Layout,
  claimant: Claimant,
  { tenant, id }: SessionKey,
  seenIds = new Set<string>(),
): Promise<void> {
  if (seenIds.has(id)) return;
  seenIds.add(id);
  const paths = layout.session({ tenant, id });
  const lock = await seizeLock(paths.lock, claimant);
  try {
    const parentId = (await readInfo(paths))?.parentId;
    const children = await new Listing(layout, claimant).page({ tenant, parentId: id, limit: Number.MAX_SAFE_INTEGER });
    for (const child of children.sessions) await deleteSession(layout, claimant, child, seenIds);
    // One rename takes the whole session away, and releasing the lock removes it.
    const wasThere = await succeeds(rename(paths.folder, join(lock.folder, uniqueName())), "ENOENT");
    if (wasThere) await sync(dirname(paths.folder));
    if (parentId !== undefined) {
      await remove(join(layout.session({ tenant, id: parentId }).children, basename(paths.folder)));
    }
  } catch (error) {
    await lock.forfeit();
    throw error;
  }
  // If someone took the lock over before the rename, the session is still there.
  if (!lock.isHeld) return deleteSession(layout, claimant, { tenant, id });
  await releaseAs(lock, paths, undefined);
}
