import { resolve } from "node:path";
import { configOf, type RunScope } from "@halyard/core";
import type { Feature } from "../feature.js";
import { boolean, invalidOption, name, shape } from "../option-checks.js";

export interface MemoryOptions {
  /** Memory between sessions. Off by default. */
  readonly memory?:
    | {
        /** Holds a folder for each tenant and project. */
        readonly dir: string;
        /** Extract and consolidate memories after runs, with the cheap model. Default: true. */
        readonly extract?: boolean | undefined;
        /** Keep running notes for compaction, with the cheap model. Default: true. */
        readonly sessionNotes?: boolean | undefined;
      }
    | undefined;
}

export interface MemoryMethods {
  /** Where a project's memories are kept. */
  memoryFolder(session?: { readonly cwd?: string; readonly tenant?: string | undefined }): Promise<string>;
}

export const memory: Feature<MemoryOptions, MemoryMethods> = {
  checks: { memory: shape({ dir: name, extract: boolean, sessionNotes: boolean }, ["dir"]) },

  async extensions({ options }) {
    if (!options.memory) return [];
    const { dir, extract = true, sessionNotes = true } = options.memory;
    const [{ keepSessionNotes, longTermMemory, memoryFolderOf }, { readFrontmatter }] = await Promise.all([
      import("@halyard/memory"),
      import("@halyard/project"),
    ]);
    const root = resolve(dir);
    const folderOf = async (run: RunScope): Promise<string | undefined> => {
      // A subagent with a memory of its own uses only that.
      if (run.view.run?.started.options?.hasOwnMemory) return undefined;
      const isOn = configOf(run).find(({ settings }) => settings?.autoMemoryEnabled !== undefined)?.settings
        ?.autoMemoryEnabled;
      return isOn === false ? undefined : memoryFolderOf(root, run.session.tenant, run.view.cwd);
    };
    return [
      longTermMemory({ folderOf, readFrontmatter, extract }),
      ...(sessionNotes && options.compaction !== false ? [keepSessionNotes()] : []),
    ];
  },

  methods: ({ options, hub }) => ({
    async memoryFolder({ cwd = ".", tenant = "" } = {}) {
      if (!options.memory) throw invalidOption("memory", "is not set, so this agent keeps no memories");
      const { memoryFolderOf } = await import("@halyard/memory");
      return memoryFolderOf(resolve(options.memory.dir), tenant, resolve(hub.config.cwd, cwd));
    },
  }),
};
