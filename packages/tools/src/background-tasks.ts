import { abortable, type Resource, type RunScope, systemClock } from "@halyard/core";
import { type AnyTool, defineTool } from "./tool.js";

/** Work that goes on after the call that started it, such as a shell command. */
export interface BackgroundTask {
  readonly id: string;
  readonly description: string;
  /** Resolves when it has ended, however it did. */
  readonly ended: Promise<unknown>;
  isRunning(): boolean;
  /** Its state, and what is new since the last report. */
  report(): string;
  stop(): Promise<void>;
}

const MAX_ENDED_TASKS_KEPT = 50;
const DEFAULT_WAIT_MS = 30_000;
const MAX_WAIT_MS = 600_000;

/** A session's tasks in this process. */
export class BackgroundTasks implements Resource {
  readonly #tasks = new Map<string, BackgroundTask>();
  readonly #ended: BackgroundTask[] = [];

  static of(run: RunScope): BackgroundTasks {
    return run.resources.use("background-tasks", () => new BackgroundTasks());
  }

  add(task: BackgroundTask): void {
    this.#tasks.set(task.id, task);
    void task.ended.then(() => {
      if (this.#ended.push(task) <= MAX_ENDED_TASKS_KEPT) return;
      const oldest = this.#ended.shift() as BackgroundTask;
      // A subagent that waits for an approval, or has been woken, is still wanted under its id.
      if (this.#tasks.get(oldest.id) === oldest && !oldest.isRunning()) this.#tasks.delete(oldest.id);
    });
  }

  get(id: string): BackgroundTask {
    const task = this.#tasks.get(id);
    if (task) return task;
    throw new Error(`There is no task "${id}". Known tasks: ${[...this.#tasks.keys()].join(", ") || "none"}.`);
  }

  async dispose(): Promise<string | undefined> {
    const running = [...this.#tasks.values()].filter((task) => task.isRunning());
    await Promise.allSettled(running.map((task) => task.stop()));
    if (running.length === 0) return undefined;
    return `These background tasks were stopped:\n${running.map((task) => `- ${task.id}: ${task.description}`).join("\n")}`;
  }
}

const taskOutput = defineTool({
  name: "TaskOutput",
  description:
    "Reports a background task's state and its output since the last report. By default it waits for the end.",
  inputSchema: {
    type: "object",
    properties: {
      task_id: { type: "string" },
      block: { type: "boolean", description: "Set to false to answer at once" },
      timeout: { type: "number", minimum: 0, maximum: MAX_WAIT_MS, description: "Milliseconds to wait, default 30000" },
    },
    required: ["task_id"],
  },
  isReadOnly: true,
  interruptBehavior: "cancel",
  renderToolUseMessage: ({ task_id }) => `Check ${task_id}`,
  async call({ task_id, block = true, timeout = DEFAULT_WAIT_MS }, { run, signal }) {
    const task = BackgroundTasks.of(run).get(task_id);
    if (block) await endOrTimeout(task, timeout, signal);
    return task.report();
  },
});

async function endOrTimeout(task: BackgroundTask, timeoutMs: number, signal: AbortSignal): Promise<void> {
  let cancelTimer: (() => void) | undefined;
  // The task runs in real time, whatever clock the agent has.
  const timedOut = new Promise<void>((resolve) => {
    cancelTimer = systemClock.setTimer(timeoutMs, resolve);
  });
  await abortable(Promise.race([task.ended, timedOut]), signal).finally(() => cancelTimer?.());
}

const taskStop = defineTool({
  name: "TaskStop",
  description: "Stops a background task.",
  inputSchema: {
    type: "object",
    properties: { task_id: { type: "string" }, shell_id: { type: "string", description: "Older name for task_id" } },
  },
  validateInput: ({ task_id, shell_id }) => ((task_id ?? shell_id) ? undefined : "Give the task_id to stop."),
  renderToolUseMessage: ({ task_id, shell_id }) => `Stop ${task_id ?? shell_id}`,
  async call({ task_id, shell_id = "" }, { run }) {
    const task = BackgroundTasks.of(run).get(task_id ?? shell_id);
    await task.stop();
    return task.report();
  },
});

/** TaskOutput and TaskStop. They are the same objects for every feature, so listing them twice is harmless. */
export const backgroundTaskTools: readonly AnyTool[] = [taskOutput, taskStop];
