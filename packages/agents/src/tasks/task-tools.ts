import { type Json, type RunScope, reachMilestone } from "@halyard/core";
import { type AnyTool, defineTool, type ToolResult, toolResult } from "@halyard/tools";
import { nameOf } from "./name-of.js";
import { NEW_TASK, TASK_CHANGES } from "./schemas.js";
import { isOpen, type NewTask, refused, type StoredTask, type Task, type TaskChanges } from "./task.js";
import { noSuchTask, type TaskList } from "./task-list.js";

export const TASK_TOOL_NAMES = ["TaskCreate", "TaskGet", "TaskUpdate", "TaskList"];

export function taskTools(listOf: (run: RunScope) => TaskList): AnyTool[] {
  const create = defineTool({
    name: "TaskCreate",
    description:
      "Adds a task to the list that you share with other agents. Whoever takes it has not seen your " +
      "conversation, so put what they need in the description.",
    inputSchema: {
      type: "object",
      properties: NEW_TASK,
      required: ["subject", "description"],
      additionalProperties: false,
    },
    renderToolUseMessage: ({ subject }) => `Add the task: ${subject}`,
    async call(input, { run }) {
      const notes: string[] = [];
      const task = await listOf(run).create(input as NewTask, { vet: announce(run, "TaskCreated", notes) });
      return resultWith(task, [`Created task ${task.id}.`, ...notes]);
    },
  });

  const update = defineTool({
    name: "TaskUpdate",
    description:
      'Changes a task. Set status to "in_progress" to claim it before you start: that fails if it is taken or ' +
      'blocked, and then you must pick another. Set "completed" only when it really is, and "pending" to give it back.',
    inputSchema: {
      type: "object",
      properties: { taskId: { type: "string" }, ...TASK_CHANGES },
      required: ["taskId"],
      additionalProperties: false,
    },
    renderToolUseMessage: ({ taskId }) => `Update task ${taskId}`,
    async call({ taskId, ...changes }, { run }) {
      const notes: string[] = [];
      const actor = { name: nameOf(run), isManager: !run.parent };
      const vet = announce(run, "TaskCompleted", notes);
      const task = await listOf(run).update(taskId, changes as TaskChanges, { actor, vet });
      return resultWith(task, [task ? `Updated: ${lineOf(task, [])}` : `Deleted task ${taskId}.`, ...notes]);
    },
  });

  const get = defineTool({
    name: "TaskGet",
    description: "Gives one task in full. Its blockedBy lists only the tasks that it still waits for.",
    inputSchema: { type: "object", properties: { taskId: { type: "string" } }, required: ["taskId"] },
    isReadOnly: true,
    renderToolUseMessage: ({ taskId }) => `Read task ${taskId}`,
    async call({ taskId }, { run }) {
      const list = listOf(run);
      const task = await list.get(taskId);
      if (!task) throw noSuchTask(taskId);
      return resultWith(task, [JSON.stringify({ ...task, blockedBy: await list.openAmong(task.blockedBy) })]);
    },
  });

  const list = defineTool({
    name: "TaskList",
    description: "Lists the shared tasks, open ones first, with their owners and what they still wait for.",
    inputSchema: { type: "object", properties: {} },
    isReadOnly: true,
    renderToolUseMessage: () => "List the tasks",
    async call(_, { run }) {
      const tasks = await listOf(run).list();
      const open = new Set(tasks.filter(isOpen).map(({ id }) => id));
      const lines = tasks
        .sort((a, b) => Number(isOpen(b)) - Number(isOpen(a)))
        .map((task) =>
          lineOf(
            task,
            task.blockedBy.filter((id) => open.has(id)),
          ),
        );
      return lines.join("\n") || "There are no tasks.";
    },
  });

  return [create, get, update, list];
}

/** Lets hooks veto a change. What they add for the model goes into `notes`. */
function announce(run: RunScope, event: string, notes: string[]): (task: StoredTask) => Promise<void> {
  return async ({ id, subject, description }) => {
    const fields = { task_id: id, task_subject: subject, task_description: description };
    const { block, context } = await reachMilestone(run, event, fields);
    if (block !== undefined) throw refused(`A ${event} hook refused this: ${block}`);
    notes.push(...context);
  };
}

/** Other agents' words are quoted, so that they cannot pass for another line. */
function lineOf({ id, status, subject, owner }: Task, waitsFor: readonly string[]): string {
  const owned = owner === undefined ? "" : `, owner ${JSON.stringify(owner)}`;
  const blocked = waitsFor.length === 0 ? "" : `, blocked by ${waitsFor.join(", ")}`;
  return `${id} [${status}] ${JSON.stringify(subject)}${owned}${blocked}`;
}

function resultWith(task: Task | undefined, lines: readonly string[]): ToolResult {
  return toolResult({ content: lines.join("\n"), data: { task: (task ?? null) as Json } });
}
