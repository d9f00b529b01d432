import type { ToolDefinition } from "./model.js";

/** News of the session's tools. What is added is deferred, so it lies outside the prefix that is cached and signed. */
export interface ToolsChanged {
  readonly type: "tools_changed";
  /** New tools, and new definitions of known ones. */
  readonly defined: readonly ToolDefinition[];
  readonly removed: readonly string[];
}

export function isDeferred(tool: ToolDefinition): boolean {
  return tool.defer_loading === true;
}

/** The tool definitions that requests carry. None is ever changed or taken out, since history may refer to it. */
export class SentTools {
  all: readonly ToolDefinition[] = [];
  /** Without the deferred ones. */
  loaded: readonly ToolDefinition[] = [];
  #current: Map<string, ToolDefinition> | undefined;

  /** By name: the tools that the model was last told it has. */
  get current(): ReadonlyMap<string, ToolDefinition> {
    this.#current ??= new Map(this.all.map((tool) => [tool.name, tool]));
    return this.#current;
  }

  start(tools: readonly ToolDefinition[]): void {
    this.all = tools;
    this.loaded = tools.some(isDeferred) ? tools.filter((tool) => !isDeferred(tool)) : tools;
    this.#current = undefined;
  }

  change({ defined, removed }: ToolsChanged): void {
    const current = new Map(this.current);
    for (const name of removed) current.delete(name);
    for (const tool of defined) current.set(tool.name, tool);
    this.#current = current;
    const sent = new Set(this.all.map(({ name }) => name));
    const added = defined.filter(({ name }) => !sent.has(name));
    // The API takes deferred tools only beside a loaded one.
    if (added.length === 0 || this.loaded.length === 0) return;
    this.all = [...this.all, ...added.map((tool) => ({ ...tool, defer_loading: true }))];
  }
}
