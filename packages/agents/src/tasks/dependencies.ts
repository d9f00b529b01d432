import type { Collection } from "./collection.js";
import { refused, type StoredTask } from "./task.js";

export interface Link {
  readonly blocker: string;
  readonly blocked: string;
}

const LATEST = "latest";

/**
 * Adds links, all or none, unless they would close a cycle. Links span records, so they are committed to one
 * record first. Whoever comes next copies that to the tasks before judging their own: no lock, and safe in a crash.
 */
export async function addLinks(
  tasks: Collection<StoredTask>,
  journal: Collection<readonly Link[]>,
  links: readonly Link[],
): Promise<void> {
  if (links.length === 0) return;
  await journal.update(LATEST, async (earlier = []) => {
    await copyToTasks(tasks, earlier);
    for (const link of links) await checkForCycle(tasks, link, links);
    return links;
  });
  await copyToTasks(tasks, links);
}

async function copyToTasks(tasks: Collection<StoredTask>, links: readonly Link[]): Promise<void> {
  const add = (id: string, side: "blockedBy" | "blocks", other: string): Promise<unknown> =>
    tasks.update(id, (task) =>
      !task || task.status === "deleted" || task[side].includes(other)
        ? undefined
        : { ...task, [side]: [...task[side], other] },
    );
  for (const { blocker, blocked } of links) {
    await add(blocked, "blockedBy", blocker);
    await add(blocker, "blocks", blocked);
  }
}

/** Walks what waits for `blocked`, which for a new task is nothing. */
async function checkForCycle(
  tasks: Collection<StoredTask>,
  { blocker, blocked }: Link,
  added: readonly Link[],
): Promise<void> {
  const reached = new Set([blocked]);
  for (const id of reached) {
    if (id === blocker) throw refused(`Task ${blocked} cannot wait for task ${blocker}: it would wait for itself.`);
    for (const next of (await tasks.get(id))?.blocks ?? []) reached.add(next);
    for (const link of added) if (link.blocker === id) reached.add(link.blocked);
  }
}
