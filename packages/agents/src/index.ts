export type { AgentDefinition, AgentType } from "./agent-type.js";
export * from "./backend.js";
export { sharedTasks, type TaskSettings } from "./tasks/shared-tasks.js";
export type { NewTask, Task, TaskChanges, TaskStatus } from "./tasks/task.js";
export { TaskList } from "./tasks/task-list.js";
