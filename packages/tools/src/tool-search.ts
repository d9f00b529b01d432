import {
  type ClientToolDefinition,
  definePoint,
  pinnedKey,
  type ResultContent,
  type RunScope,
  type ToolDefinition,
} from "@halyard/core";
import { type AnyTool, defineTool } from "./tool.js";
import type { ToolIndex } from "./tool-index.js";

/** Any answer of true. Whether this source's tools may grow later, so that a new session needs ToolSearch. */
export const expectsLateTools = definePoint<(run: RunScope) => boolean>("expects_late_tools");

const DEFAULT_MATCHES = 5;
const MAX_MATCHES = 20;
const MAX_NAMES_LISTED = 40;
const SELECT = /^\s*select:/i;

/** `hintsFor` gives the `searchHint` of each tool that the run may use now, by name. */
export function toolSearchTool(hintsFor: (run: RunScope) => Promise<ReadonlyMap<string, string>>): AnyTool {
  return defineTool({
    name: "ToolSearch",
    description:
      "Finds tools that are not loaded yet, and loads them. Search before you conclude that something cannot be done. " +
      'Give a few keywords, or "select:" and exact names with commas between them.',
    inputSchema: {
      type: "object",
      properties: {
        query: { type: "string", minLength: 1, maxLength: 2000 },
        max_results: { type: "integer", minimum: 1, maximum: MAX_MATCHES, description: `Default: ${DEFAULT_MATCHES}` },
      },
      required: ["query"],
    },
    isReadOnly: true,
    isClearable: false,
    alwaysLoad: true,
    maxResultSizeChars: Infinity,
    renderToolUseMessage: ({ query }) => `Search tools for ${query}`,
    async call({ query, max_results: limit = DEFAULT_MATCHES }, { run, state }) {
      const hints = await hintsFor(run);
      const { current } = run.view.tools;
      const isSelection = SELECT.test(query);
      const names = isSelection ? selectedNames(query) : (await indexFor(run, hints)).search(query);
      const usable = names.filter((name) => hints.has(name) && current.has(name));
      const missing = isSelection ? names.filter((name) => !usable.includes(name)) : [];
      if (missing.length > 0) throw new Error(`No tool is named ${missing.join(" or ")}. Search by keyword instead.`);
      if (usable.length === 0) return "No tool matches. Try other words for the action, or for what it acts on.";

      const found = usable.slice(0, isSelection ? Infinity : limit).map((name) => current.get(name) as ToolDefinition);
      for (const tool of found) state.set(pinOf(tool.name), definitionsText([tool]));
      return loading(found, run, definitionsText(found));
    },
  });
}

export function isDeferrable(tool: AnyTool): boolean {
  return tool.shouldDefer === true && tool.alwaysLoad !== true;
}

/** Where the definition of a tool that the model has discovered is kept, to be restated after a summary. */
export function pinOf(name: string): string {
  return pinnedKey(`tool ${name}`);
}

function selectedNames(query: string): string[] {
  return [...new Set(query.replace(SELECT, "").match(/[\w-]+/g))];
}

/** Built at a run's first search, and again when its tools have changed. */
async function indexFor(run: RunScope, hints: ReadonlyMap<string, string>): Promise<ToolIndex> {
  const { indexTools } = await import("./tool-index.js");
  const { current, loaded } = run.view.tools;
  const indexes = run.local(indexFor, () => new WeakMap<object, ToolIndex>());
  const index = indexes.get(current) ?? indexTools(clientTools(current.values(), loaded), hints);
  indexes.set(current, index);
  return index;
}

function clientTools(tools: Iterable<ToolDefinition>, except: readonly ToolDefinition[]): ClientToolDefinition[] {
  return [...tools].filter((tool): tool is ClientToolDefinition => !("type" in tool) && !except.includes(tool));
}

/** The result that loads these tools: references where the model takes them, and else `text`. */
export function loading(tools: readonly ToolDefinition[], run: RunScope, text: string): ResultContent {
  if (!tools.every((tool) => canRefer(tool, run))) return text;
  return tools.map(({ name }) => ({ type: "tool_reference", tool_name: name }));
}

/** A reference shows the definition that was first sent, so it will not do for a tool that has changed since. */
function canRefer({ name, description, input_schema }: ToolDefinition, { view, deps, settings }: RunScope): boolean {
  if (!deps.modelFacts(view.lastReply?.model ?? settings.model).toolReferences) return false;
  const sent = view.tools.all.find((tool) => tool.name === name);
  return sent !== undefined && sent.description === description && sent.input_schema === input_schema;
}

export function definitionsText(tools: readonly ToolDefinition[], how = "Call with CallTool"): string {
  const lines = tools.map(({ name, description, input_schema }) => JSON.stringify({ name, description, input_schema }));
  return `${how}:\n${lines.join("\n")}`;
}

/** The names themselves if they are few, and else their common prefixes, which cost far fewer tokens. */
export function namesInBrief(names: readonly string[]): string {
  if (names.length <= MAX_NAMES_LISTED) return names.join(", ");
  const groups = new Map<string, number>();
  for (const name of names) {
    const prefix = /^.+__|^[^_-]+[_-]/.exec(name)?.[0];
    const label = prefix ? `${prefix}*` : name;
    groups.set(label, (groups.get(label) ?? 0) + 1);
  }
  const largest = [...groups].sort((a, b) => b[1] - a[1]).slice(0, MAX_NAMES_LISTED);
  const listed = largest.map(([label, count]) => (count > 1 ? `${label} (${count})` : label));
  return `${names.length} tools, among them ${listed.join(", ")}`;
}
