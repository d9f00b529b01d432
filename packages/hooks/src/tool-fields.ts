import { homedir } from "node:os";
import { join, resolve } from "node:path";
import { type JsonObject, messageOf, type RunScope, warning } from "@halyard/core";
import type { ToolCall } from "@halyard/tools";
import type { Hook } from "./config.js";
import type { Dispatcher } from "./dispatcher.js";

const PATH_INPUTS = new Map([
  ["Read", "file_path"],
  ["Write", "file_path"],
  ["Edit", "file_path"],
  ["NotebookEdit", "notebook_path"],
  ["Glob", "path"],
  ["Grep", "path"],
]);

/** Names that settings files still use. */
const FORMER_NAMES = new Map([
  ["Agent", "Task"],
  ["Edit", "MultiEdit"],
  ["TaskOutput", "BashOutput"],
  ["TaskStop", "KillShell"],
]);

/** Scripts compare paths as text, so they get them absolute and without `..`. */
export function shownInput(toolName: string, input: JsonObject, run: RunScope): JsonObject {
  const key = PATH_INPUTS.get(toolName);
  const path = key && input[key];
  if (!key || typeof path !== "string") return input;
  const expanded = /^~(\/|$)/.test(path) ? join(run.env.HOME ?? homedir(), path.slice(1)) : path;
  return { ...input, [key]: resolve(run.view.cwd, expanded) };
}

export function toolFields({ id, tool, input }: ToolCall, run: RunScope): JsonObject {
  return { tool_name: tool.name, tool_input: shownInput(tool.name, input, run), tool_use_id: id };
}

/** The hooks whose matcher and `if` fit the call. */
export async function hooksForCall(dispatcher: Dispatcher, event: string, call: ToolCall): Promise<Hook[]> {
  const { name, aliases = [] } = call.tool;
  const { run } = call.context;
  const hooks = dispatcher.matching(run, event, [name, ...aliases, FORMER_NAMES.get(name) ?? name]);
  if (hooks.every(({ handler }) => handler.if === undefined)) return hooks;
  const fitsRule = async (rule: string): Promise<boolean> => {
    try {
      return await dispatcher.services.matchesRule(rule, call);
    } catch (error) {
      run.emit(warning("hook_failed", `A hook runs although its \`if\` could not be checked: ${messageOf(error)}`));
      return true;
    }
  };
  const fits = await Promise.all(hooks.map(async ({ handler }) => handler.if === undefined || fitsRule(handler.if)));
  return hooks.filter((_, index) => fits[index]);
}
