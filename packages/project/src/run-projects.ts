import { resolve } from "node:path";
import type { RunScope } from "@halyard/core";
import type { ToolCall } from "@halyard/tools";
import type { Project, ProjectRequest } from "./project.js";
import { type Nearby, ProjectReader } from "./project-reader.js";
import type { RuleCheck } from "./settings.js";

/** Gives each run its project, which is read as the run starts and then holds still. */
export class RunProjects {
  readonly #reader: ProjectReader;
  readonly #requestFor: (session: { readonly tenant: string; readonly cwd: string }) => ProjectRequest;
  readonly #loaded = new WeakMap<RunScope, { readonly request: ProjectRequest; readonly project: Project }>();
  readonly #nearCalls = new WeakMap<ToolCall, Promise<(Nearby & { readonly path: string })[]>>();

  constructor(requestFor: (session: { tenant: string; cwd: string }) => ProjectRequest, checkRule?: RuleCheck) {
    this.#reader = new ProjectReader(checkRule);
    this.#requestFor = requestFor;
  }

  of(run: RunScope): Project {
    return this.#load(run).project;
  }

  /** `undefined` before the run has read it, and if that failed. */
  ifLoaded(run: RunScope): Project | undefined {
    return this.#loaded.get(run)?.project;
  }

  /** As it is on disk now, so that a skill is never used with restrictions that have been tightened since. */
  current(run: RunScope): Project {
    return this.#reader.read(this.#load(run).request, { checksSkills: true });
  }

  near(run: RunScope, path: string): Nearby {
    return this.#reader.near(this.of(run), path);
  }

  /** What comes into play with each path that a call reads or writes. */
  nearCall(call: ToolCall, run: RunScope): Promise<(Nearby & { readonly path: string })[]> {
    const find = async (): Promise<(Nearby & { path: string })[]> => {
      const { reads = [], writes = [] } = (await call.tool.touches?.(call.value, call.context)) ?? {};
      const paths = new Set([...reads, ...writes].map((path) => resolve(call.context.cwd, path)));
      return [...paths].map((path) => ({ ...this.near(run, path), path }));
    };
    const found = this.#nearCalls.get(call) ?? find();
    this.#nearCalls.set(call, found);
    return found;
  }

  #load(run: RunScope): { readonly request: ProjectRequest; readonly project: Project } {
    // A child, or a session that has moved into a worktree, keeps the denies of files that git does not carry there.
    const loaded = this.#loaded.get(run) ?? (run.parent ? this.#load(run.parent) : this.#read(run));
    this.#loaded.set(run, loaded);
    return loaded;
  }

  #read({ session, view }: RunScope): { readonly request: ProjectRequest; readonly project: Project } {
    const request = this.#requestFor({ tenant: session.tenant, cwd: resolve(view.setup?.cwd ?? view.cwd) });
    return { request, project: this.#reader.read(request) };
  }
}
