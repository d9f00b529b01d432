import type { TaskList, TaskSettings } from "@halyard/agents";
import type { Feature } from "../feature.js";
import { type Check, name, shape } from "../option-checks.js";

export interface TeamsOptions {
  /** Offers TaskCreate, TaskGet, TaskUpdate and TaskList. */
  readonly tasks?: boolean | TaskSettings | undefined;
}

export interface TeamsMethods {
  /** A task list, by its `listId` or the id of its root session. */
  taskList(list: { readonly id: string; readonly tenant?: string | undefined }): Promise<TaskList>;
}

const listId: Check = (value, path) => (typeof value === "function" ? undefined : name(value, path));
const tasks: Check = (value, path) => (typeof value === "boolean" ? undefined : shape({ listId })(value, path));

export const teams: Feature<TeamsOptions, TeamsMethods> = {
  checks: { tasks },

  async extensions({ options }) {
    if (!options.tasks) return [];
    const { sharedTasks } = await import("@halyard/agents");
    return [sharedTasks(options.tasks === true ? {} : options.tasks)];
  },

  methods: ({ hub }) => ({
    async taskList(list) {
      const { TaskList } = await import("@halyard/agents");
      return new TaskList(hub.store, list);
    },
  }),
};
