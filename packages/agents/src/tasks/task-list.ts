import { AgentError, type JsonSchema, type Store } from "@halyard/core";
import { compileSchema } from "@halyard/tools";
import { Collection } from "./collection.js";
import { addLinks, type Link } from "./dependencies.js";
import { NEW_TASK, TASK_CHANGES } from "./schemas.js";
import type { Actor, NewTask, StoredTask, Task, TaskChanges } from "./task.js";
import { changed, isFreeFor, isOpen, isVisible, refused, tombstone } from "./task.js";

/** How far past the bookmark `claimNext` looks, task by task, before it reads the list. */
const LOOK_AHEAD = 64;
/** The bookmark is moved once it is this far off, since a write costs more than a few reads. */
const BOOKMARK_SLACK = 8;

const HOST: Actor = { isManager: true };

/** Throws to call the change off. */
type Vet = (task: StoredTask) => Promise<void>;

/** Tasks with owners and dependencies, safe to share between any processes that reach the store. */
export class TaskList {
  readonly #tasks: Collection<StoredTask>;
  readonly #links: Collection<readonly Link[]>;
  /** Where the latest claims and the newest tasks are. Both are only hints. */
  readonly #bookmark: Collection<number>;

  constructor(store: Store, { tenant = "", id }: { readonly tenant?: string | undefined; readonly id: string }) {
    if (typeof id !== "string" || id === "") {
      throw new AgentError("invalid_option", "A task list's `id` must be text that is not empty.");
    }
    this.#tasks = new Collection(store, tenant, `tasks:${id}`);
    this.#links = new Collection(store, tenant, `task-links:${id}`);
    this.#bookmark = new Collection(store, tenant, `task-bookmark:${id}`);
  }

  /** Nobody can see or claim the task until its dependencies are in place and `vet` has passed it. */
  async create(given: NewTask, { vet }: { readonly vet?: Vet } = {}): Promise<Task> {
    await check(given, { properties: NEW_TASK, required: ["subject"] });
    const { subject, description = "", activeForm, metadata = {}, blockedBy = [] } = given;
    await Promise.all(blockedBy.map((id) => this.#require(id)));
    const status = vet || blockedBy.length > 0 ? "draft" : "pending";
    const task = await this.#add({ subject, description, activeForm, metadata, status, blockedBy: [], blocks: [] });
    if (isVisible(task)) return task;
    try {
      await vet?.(task);
      await addLinks(this.#tasks, this.#links, linksOf(task.id, { addBlockedBy: blockedBy }));
    } catch (error) {
      await this.#tasks.update(task.id, () => tombstone(task.id));
      throw error;
    }
    return this.#tasks.update(task.id, (draft = task) => ({ ...draft, status: "pending" as const }));
  }

  async get(id: string): Promise<Task | undefined> {
    const task = await this.#tasks.get(String(id));
    return isVisible(task) ? task : undefined;
  }

  /** Oldest first. */
  async list(): Promise<Task[]> {
    return (await this.#tasks.all()).filter(isVisible).sort((a, b) => Number(a.id) - Number(b.id));
  }

  /** Gives the task as it now is, or nothing if it was deleted. `vet` is asked before a task is completed. */
  async update(
    id: string,
    changes: TaskChanges,
    { actor = HOST, vet }: { readonly actor?: Actor; readonly vet?: Vet } = {},
  ): Promise<Task | undefined> {
    await check(changes, { properties: TASK_CHANGES });
    const { addBlockedBy = [], addBlocks = [] } = changes;
    const apply = async (task: StoredTask | undefined): Promise<StoredTask> => {
      if (!isVisible(task)) throw noSuchTask(id);
      const next = changed(task, changes, actor);
      const isAdvance = next.status !== task.status && (next.status === "in_progress" || next.status === "completed");
      const waitsFor = isAdvance ? await this.openAmong([...task.blockedBy, ...addBlockedBy]) : [];
      if (waitsFor.length > 0) throw refused(`Task ${id} is blocked by ${waitsFor.join(", ")}.`);
      return next;
    };
    const links = linksOf(id, changes);
    if (links.length > 0 || vet) {
      // Tried out first, so that a change that is refused runs no hook and leaves no link behind.
      const before = await this.#require(id);
      const after = await apply(before);
      await Promise.all([...addBlockedBy, ...addBlocks].map((other) => this.#require(other)));
      if (after.status === "completed" && before.status !== "completed") await vet?.(after);
      await addLinks(this.#tasks, this.#links, links);
    }
    const task = await this.#tasks.update(String(id), apply);
    return isVisible(task) ? task : undefined;
  }

  /** Of any number of callers, one gets the task. Nothing if it is taken, blocked or unknown. */
  claim(id: string, owner: string): Promise<Task | undefined> {
    return this.#tasks.update(String(id), async (task) => {
      checkOwner(owner);
      if (!task || !isFreeFor(task, owner) || (await this.openAmong(task.blockedBy)).length > 0) return undefined;
      return { ...task, status: "in_progress" as const, owner };
    });
  }

  /** Claims a task that is ready, about the oldest first. Nothing if there is none. */
  async claimNext(owner: string): Promise<Task | undefined> {
    checkOwner(owner);
    const { value: start = 1, version } = await this.#bookmark.read("at");
    const task = (await this.#claimFrom(start, owner)) ?? (await this.#claimAny(owner));
    const at = Number(task?.id ?? start);
    if (at < start || at >= start + BOOKMARK_SLACK) await this.#bookmark.replace("at", version, at);
    return task;
  }

  /** Those of the tasks that are neither completed nor deleted. */
  async openAmong(ids: readonly string[]): Promise<string[]> {
    const tasks = await Promise.all(ids.map((id) => this.#tasks.get(id)));
    return ids.filter((_, at) => isOpen(tasks[at]));
  }

  /** Removes the whole list. Nobody may be using it. */
  async delete(): Promise<void> {
    await Promise.all([this.#tasks.clear(), this.#links.clear(), this.#bookmark.clear()]);
  }

  async #claimFrom(start: number, owner: string): Promise<Task | undefined> {
    for (let at = start; at < start + LOOK_AHEAD; at++) {
      const task = await this.claim(String(at), owner);
      if (task) return task;
    }
    return undefined;
  }

  async #claimAny(owner: string): Promise<Task | undefined> {
    const tasks = await this.list();
    const open = new Set(tasks.filter(isOpen).map(({ id }) => id));
    for (const task of tasks) {
      if (!isFreeFor(task, owner) || task.blockedBy.some((id) => open.has(id))) continue;
      const claimed = await this.claim(task.id, owner);
      if (claimed) return claimed;
    }
    return undefined;
  }

  /** Writing the record is what takes the id, so ids have no gaps and need no counter. */
  async #add(fields: Omit<StoredTask, "id">): Promise<StoredTask> {
    const { value: start = 0, version } = await this.#bookmark.read("last");
    for (let at = start + 1; ; at++) {
      const task = { id: String(at), ...fields };
      if (!(await this.#tasks.replace(task.id, 0, task))) continue;
      if (at >= start + BOOKMARK_SLACK) await this.#bookmark.replace("last", version, at);
      return task;
    }
  }

  async #require(id: string): Promise<Task> {
    const task = await this.get(id);
    if (!task) throw noSuchTask(id);
    return task;
  }
}

export function noSuchTask(id: string): AgentError {
  return refused(`There is no task ${JSON.stringify(id)}.`);
}

function linksOf(id: string, { addBlockedBy = [], addBlocks = [] }: TaskChanges): Link[] {
  return [
    ...addBlockedBy.map((blocker) => ({ blocker, blocked: String(id) })),
    ...addBlocks.map((blocked) => ({ blocker: String(id), blocked })),
  ];
}

function checkOwner(owner: string): void {
  if (typeof owner !== "string" || owner === "") {
    throw new AgentError("invalid_option", "`owner` must be text that is not empty.");
  }
}

async function check(value: unknown, members: JsonSchema): Promise<void> {
  const schema = await compileSchema({ type: "object", additionalProperties: false, ...members });
  const { problems } = await schema.parse(JSON.parse(JSON.stringify(value ?? null)));
  if (problems !== undefined) throw new AgentError("invalid_option", `That does not fit a task:\n${problems}`);
}
