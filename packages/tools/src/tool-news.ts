import type { EntryDraft, Extension, RunScope, ToolDefinition } from "@halyard/core";
import { andThen, messageOf, on, prepare, reminder, warning } from "@halyard/core";
import { readResultTool, TOOL_HANDLE_PREFIX } from "./read-result.js";
import type { ToolRegistry } from "./registry.js";
import { isServerTool } from "./tool.js";
import { definitionsText, isDeferrable, namesInBrief, pinOf } from "./tool-search.js";

/** Tells the model of tools that have come, changed or gone, without touching what was sent. */
export function toolNews(registry: ToolRegistry): Extension {
  return {
    name: "tool-news",
    handlers: [
      on(prepare, (_, run) =>
        andThen(registry.hasChanged(run), (hasChanged) =>
          hasChanged ? newsOf(registry, run).then((append) => ({ append })) : undefined,
        ),
      ),
    ],
  };
}

async function newsOf(registry: ToolRegistry, run: RunScope): Promise<EntryDraft[]> {
  const { current, loaded } = run.view.tools;
  const available = (await registry.available(run)).filter((tool) => !isServerTool(tool) && !registry.isBuiltIn(tool));
  const canSearch = loaded.some(({ name }) => name === "ToolSearch");
  const searchable: ToolDefinition[] = [];
  const spelledOut: ToolDefinition[] = [];
  for (const tool of available) {
    const told = current.get(tool.name);
    // A description that is a function is rendered once per session.
    const description = typeof tool.description === "function" ? told?.description : undefined;
    try {
      const definition = await registry.definitions.of(tool, run, description as string | undefined);
      if (told && isSame(told, definition)) continue;
      const isKnown = loaded.some(({ name }) => name === tool.name) || run.view.values.has(pinOf(tool.name));
      (canSearch && isDeferrable(tool) && !isKnown ? searchable : spelledOut).push(definition);
    } catch (error) {
      run.emit(warning("invalid_tool", `${messageOf(error)} The model is not told of it.`));
    }
  }
  const names = new Set(available.map(({ name }) => name));
  const removed = [...current.values()].flatMap((tool) =>
    "type" in tool || names.has(tool.name) || registry.isBuiltIn(tool) ? [] : tool.name,
  );
  if (searchable.length + spelledOut.length + removed.length === 0) return [];

  const textOf = (tool: ToolDefinition): string => definitionsText([tool], howToCall(tool, canSearch, run));
  const news = [
    removed.length > 0 && `These tools are no longer available: ${namesInBrief(removed)}.`,
    searchable.length > 0 && `New or changed in ToolSearch: ${namesInBrief(searchable.map(({ name }) => name))}.`,
    spelledOut.length > 0 &&
      `These tools are new, or replace an earlier definition.\n${spelledOut.map(textOf).join("\n")}`,
  ];
  const pins = [
    ...removed.map((name) => [pinOf(name), null]),
    ...spelledOut.map((tool) => [pinOf(tool.name), textOf(tool)]),
  ];
  return [
    { type: "tools_changed", defined: [...searchable, ...spelledOut], removed },
    { type: "state_changed", state: Object.fromEntries(pins) },
    reminder(news.filter(Boolean).join("\n\n")),
  ];
}

function howToCall({ name }: ToolDefinition, canSearch: boolean, run: RunScope): string | undefined {
  const isLoaded = (wanted: string): boolean => run.view.tools.loaded.some((tool) => tool.name === wanted);
  if (isLoaded(name)) return "Call as before";
  if (canSearch) return undefined;
  const { toolReferences } = run.deps.modelFacts(run.model);
  const canLoad = toolReferences && isLoaded(readResultTool.name);
  return canLoad
    ? `Load with ReadResult and the handle "${TOOL_HANDLE_PREFIX}${name}", and then call`
    : "Call by its name, like any other tool";
}

function isSame(a: ToolDefinition, b: ToolDefinition): boolean {
  if (a.description !== b.description) return false;
  return a.input_schema === b.input_schema || JSON.stringify(a.input_schema) === JSON.stringify(b.input_schema);
}
