import { resolve } from "node:path";
import type { RunScope } from "@halyard/core";
import type { Project, ProjectRequest, RootOverrides, RunProjects, SettingSource } from "@halyard/project";
import type { SessionOptions } from "@halyard/session";
import type { Feature, Wiring } from "../feature.js";
import type { Inspection } from "../inspection.js";
import { boolean, type Check, is, listOf, name, oneOf, orFunction, shape } from "../option-checks.js";

/** A value, or a function that gives each session its own. It is called as each run starts. */
type BySession<Value> = Value | ((session: { readonly tenant: string; readonly cwd: string }) => Value);

export interface ProjectOptions {
  /** Whose settings, instructions, skills, commands, agents and MCP servers are read. Default: nobody's. */
  readonly settingSources?: readonly SettingSource[] | undefined;
  /** Lets the project's files run commands and grant permissions. Default: false, so that they can only restrict. */
  readonly trustProject?: BySession<boolean> | undefined;
  /** Where the managed and the user's files are. Default: where Claude Code keeps them. */
  readonly settingRoots?: BySession<RootOverrides> | undefined;
  /** Plugin folders. */
  readonly plugins?: readonly string[] | undefined;
}

export interface ProjectMethods {
  /** What a session would load, and from where. Nothing is run, and MCP servers are started only with `connect`. */
  inspect(options?: SessionOptions & { readonly connect?: boolean | undefined }): Promise<Inspection>;
}

const roots = shape({ managed: name, home: name, user: name, ceiling: name });

export const project: Feature<ProjectOptions, ProjectMethods> = {
  checks: {
    settingSources: listOf(oneOf("managed", "user", "project", "local")),
    trustProject: orFunction(boolean),
    settingRoots: orFunction(roots),
    plugins: listOf(name),
  },
  async extensions(wiring) {
    const projects = await wiring.shared(runProjects);
    if (!projects) return [];
    const { projectExtension } = await import("@halyard/project");
    return [projectExtension(projects, { setsModel: wiring.options.model === undefined })];
  },
  methods: (wiring) => ({
    inspect: async (options = {}) => (await import("../inspection.js")).inspect(wiring, options),
  }),
};

/** A run's project, without what is not trusted. `undefined` if the host has named nothing to read. */
export async function projectOf(wiring: Wiring, run: RunScope): Promise<Project | undefined> {
  return (await wiring.shared(runProjects))?.of(run);
}

export async function runProjects({ options, hub }: Wiring): Promise<RunProjects | undefined> {
  const { settingSources: sources = [], trustProject = false, settingRoots = {} } = options;
  const folders = (entries: readonly unknown[] = []): string[] =>
    entries.flatMap((entry) => (typeof entry === "string" ? resolve(hub.config.cwd, entry) : []));
  const skillFolders = folders(options.skills);
  const pluginFolders = folders(options.plugins);
  if (sources.length + skillFolders.length + pluginFolders.length === 0) return undefined;
  const [{ RunProjects, resolveRoots }, { ruleProblem }] = await Promise.all([
    import("@halyard/project"),
    import("@halyard/permissions"),
  ]);
  const requestFor = (session: { tenant: string; cwd: string }): ProjectRequest => ({
    cwd: session.cwd,
    sources,
    isTrusted: valueFor(session, trustProject, boolean, "trustProject"),
    roots: resolveRoots(valueFor(session, settingRoots, roots, "settingRoots")),
    skillFolders,
    pluginFolders,
  });
  return new RunProjects(requestFor, ruleProblem);
}

/** Checked, since an async function's promise would read as trust, or as this machine's roots. */
function valueFor<Value extends boolean | object>(
  session: { tenant: string; cwd: string },
  option: BySession<Value>,
  check: Check,
  path: string,
): Value {
  if (typeof option !== "function") return option;
  const value = option(session);
  is("a value and not a promise", (given) => !(given instanceof Promise))(value, `${path}()`);
  check(value, `${path}()`);
  return value;
}
