import { existsSync } from "node:fs";
import { link } from "node:fs/promises";
import { join } from "node:path";
import type { InboxItem } from "@halyard/core";
import { fileNameOf, makeFolder, readJson, succeeds, syncUnlessDeleted, withDraft, writeSynced } from "./files.js";
import type { SessionPaths } from "./layout.js";

const itemPath = (inbox: string, position: number): string => join(inbox, `${position}.json`);
const idPath = (inbox: string, id: string): string => join(inbox, `id-${fileNameOf(id)}`);

/**
 * Needs no lock, so a poster may die or freeze anywhere. A position is claimed by a hard link, which
 * fails if it is taken. Before claiming one, a poster files the item before it under its id, so all
 * earlier ids are on file when it looks for its own.
 */
export async function postItem({ folder, inbox }: SessionPaths, item: InboxItem): Promise<boolean> {
  await makeFolder(inbox);
  // The draft lies in the session's folder, where its removal wakes the watchers.
  return withDraft(folder, async (draft) => {
    await writeSynced(draft, JSON.stringify(item));
    for (let count = countItems(inbox); ; count++) {
      const last = readJson<InboxItem>(itemPath(inbox, count));
      if (last) await succeeds(link(itemPath(inbox, count), idPath(inbox, last.id)), "EEXIST");
      const isNew = !existsSync(idPath(inbox, item.id));
      if (isNew && !(await succeeds(link(draft, itemPath(inbox, count + 1)), "EEXIST"))) continue;
      await syncUnlessDeleted(inbox);
      return isNew;
    }
  });
}

export function readItems({ inbox }: SessionPaths, after: number): InboxItem[] {
  const items: InboxItem[] = [];
  for (;;) {
    const path = itemPath(inbox, after + items.length + 1);
    // Usually there is nothing new, and asking is far cheaper than a thrown error.
    const item = existsSync(path) && readJson<InboxItem>(path);
    if (!item) return items;
    items.push(item);
  }
}

/** Positions have no gaps, so the last is found by doubling and halving. */
function countItems(inbox: string): number {
  let step = 1;
  while (existsSync(itemPath(inbox, step))) step *= 2;
  let count = 0;
  for (; step >= 1; step /= 2) if (existsSync(itemPath(inbox, count + step))) count += step;
  return count;
}
