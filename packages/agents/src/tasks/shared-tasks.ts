import { type Extension, on, type RunScope, sessionDeleted } from "@halyard/core";
import { type SessionContext, sessionContext, tools } from "@halyard/tools";
import { TaskList } from "./task-list.js";
import { taskTools } from "./task-tools.js";

export interface TaskSettings {
  /** Sessions of one tenant with the same id share a list. Default: the root session's own id. */
  readonly listId?: string | ((root: SessionContext) => string | undefined) | undefined;
}

export function taskListOf(run: RunScope, { listId }: TaskSettings): TaskList {
  const { root } = run;
  const id = typeof listId === "function" ? listId(sessionContext(root)) : listId;
  return new TaskList(run.store, { tenant: run.session.tenant, id: id ?? root.session.id });
}

/** Offers the task tools, on one list for a session and all its subagents. */
export function sharedTasks(
  settings: TaskSettings = {},
  isOffered: (run: RunScope) => boolean = () => true,
): Extension {
  const offered = taskTools((run) => taskListOf(run, settings));
  return {
    name: "tasks",
    handlers: [
      on(tools, (run) => (isOffered(run) ? offered : [])),
      on(sessionDeleted, (session, store) => new TaskList(store, session).delete()),
    ],
  };
}
