import { AgentError, type JsonObject } from "@halyard/core";

export type TaskStatus = "pending" | "in_progress" | "completed";

export interface Task {
  /** "1", "2" and so on. Never given to another task of the list. */
  readonly id: string;
  readonly subject: string;
  readonly description: string;
  /** What to show while it is in progress, such as "Running the tests". */
  readonly activeForm?: string | undefined;
  readonly status: TaskStatus;
  readonly owner?: string | undefined;
  readonly blockedBy: readonly string[];
  readonly blocks: readonly string[];
  readonly metadata: JsonObject;
}

/** Nobody is shown a draft, or what is left of a deleted task, which keeps its id taken. */
export type StoredTask = Omit<Task, "status"> & { readonly status: TaskStatus | "draft" | "deleted" };

export interface NewTask {
  readonly subject: string;
  readonly description?: string | undefined;
  readonly activeForm?: string | undefined;
  readonly metadata?: JsonObject | undefined;
  readonly blockedBy?: readonly string[] | undefined;
}

export interface TaskChanges {
  readonly subject?: string | undefined;
  readonly description?: string | undefined;
  readonly activeForm?: string | undefined;
  /** "in_progress" claims the task, and "pending" gives it back. */
  readonly status?: TaskStatus | "deleted" | undefined;
  /** "" removes the owner. */
  readonly owner?: string | undefined;
  readonly addBlockedBy?: readonly string[] | undefined;
  readonly addBlocks?: readonly string[] | undefined;
  /** Merged into the task's. `null` removes a key. */
  readonly metadata?: JsonObject | undefined;
}

/** Who changes a task. A manager may assign work, and end or take back the work of others. */
export interface Actor {
  readonly name?: string | undefined;
  readonly isManager: boolean;
}

export function refused(message: string): AgentError {
  return new AgentError("task_refused", message);
}

export function isVisible(task: StoredTask | undefined): task is Task {
  return task !== undefined && task.status !== "draft" && task.status !== "deleted";
}

export function isOpen(task: StoredTask | undefined): boolean {
  return task?.status === "pending" || task?.status === "in_progress";
}

export function isFreeFor(task: StoredTask | undefined, owner: string): boolean {
  return task?.status === "pending" && (task.owner ?? owner) === owner;
}

export function tombstone(id: string): StoredTask {
  return { id, subject: "", description: "", status: "deleted", blockedBy: [], blocks: [], metadata: {} };
}

/** The task after `changes`, dependencies apart. Throws if they are not `actor`'s to make. */
export function changed(task: Task, changes: TaskChanges, actor: Actor): StoredTask {
  const { status, owner } = standingAfter(task, changes, actor);
  if (status === "deleted") return tombstone(task.id);
  const { subject = task.subject, description = task.description, activeForm = task.activeForm } = changes;
  const merged = Object.entries({ ...task.metadata, ...changes.metadata });
  const metadata = Object.fromEntries(merged.filter(([, value]) => value !== null));
  return { ...task, subject, description, activeForm, status, owner, metadata };
}

function standingAfter(task: Task, changes: TaskChanges, actor: Actor): Pick<StoredTask, "status" | "owner"> {
  const { status, owner } = changes;
  if (status === undefined && owner === undefined) return task;
  const taken = (): AgentError =>
    refused(`Task ${task.id} is ${task.status.replace("_", " ")}, and belongs to ${task.owner ?? "nobody"}.`);
  if (!actor.isManager && (task.owner ?? actor.name) !== actor.name) throw taken();

  if (status === "in_progress") {
    const claimant = owner || actor.name || task.owner;
    if (!claimant) throw refused(`Name the owner who claims task ${task.id}.`);
    if (!actor.isManager && claimant !== actor.name) throw refused(`You can claim a task only as ${actor.name}.`);
    if (!isFreeFor(task, claimant)) throw taken();
    return { status, owner: claimant };
  }
  if (status === "pending") return { status, owner: owner || undefined };
  if (owner === "") return { status: status ?? (task.status === "completed" ? "completed" : "pending") };
  // Otherwise two agents that each set themselves as the owner would both be told that they had won.
  if (owner !== undefined && (task.owner ?? owner) !== owner) throw taken();
  return { status: status ?? task.status, owner: owner ?? task.owner };
}
