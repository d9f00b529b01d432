import type { TaskList, TaskSettings } from "@halyard/agents";
import { beforeRun, type Extension, on } from "@halyard/core";
import type { Feature } from "../feature.js";
import { boolean, invalidOption, name, orBoolean, orFunction, shape } from "../option-checks.js";
import { subagentsOf } from "./agents.js";

export interface TeamsOptions {
  /** Offers TaskCreate, TaskGet, TaskUpdate and TaskList. */
  readonly tasks?: boolean | TaskSettings | undefined;
  /** New sessions only plan and delegate, and can lead a team. A session keeps the mode that it started with. */
  readonly coordinator?: boolean | undefined;
}

export interface TeamsMethods {
  /** A task list, by its `listId` or the id of its root session. */
  taskList(list: { readonly id: string; readonly tenant?: string | undefined }): Promise<TaskList>;
}

/** Run by an agent that has not loaded the mode, a coordinator would get the tools that it was denied. */
const NO_COORDINATORS: Extension = {
  name: "no-coordinators",
  handlers: [
    on(beforeRun, (_, { view }) => {
      if (!view.values.has("coordinator")) return undefined;
      throw invalidOption("coordinator", "must be set, to true or false, to go on with a coordinator's session");
    }),
  ],
};

export const teams: Feature<TeamsOptions, TeamsMethods> = {
  checks: { tasks: orBoolean(shape({ listId: orFunction(name) })), coordinator: boolean },

  async extensions(wiring) {
    const { tasks, coordinator, agents } = wiring.options;
    const mayCoordinate = coordinator !== undefined || agents !== undefined;
    if (!tasks && !mayCoordinate) return [NO_COORDINATORS];
    const { coordinatorMode, isCoordinated, sharedTasks } = await import("@halyard/agents");
    const settings = typeof tasks === "object" ? tasks : {};
    if (!mayCoordinate) return [sharedTasks(settings), NO_COORDINATORS];
    const subagents = await wiring.shared(subagentsOf);
    return [
      sharedTasks(settings, tasks ? undefined : isCoordinated),
      coordinatorMode({ isOn: coordinator === true, subagents, tasks: settings }),
    ];
  },

  methods: ({ hub }) => ({
    async taskList(list) {
      const { TaskList } = await import("@halyard/agents");
      return new TaskList(hub.store, list);
    },
  }),
};
