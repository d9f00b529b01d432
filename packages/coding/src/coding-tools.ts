import { AgentError } from "@halyard/core";
import { type AnyTool, backgroundTaskTools, type Tool } from "@halyard/tools";
import { bashTool } from "./bash-tool.js";
import { editTool } from "./edit-tool.js";
import { globTool } from "./glob-tool.js";
import { grepTool } from "./grep-tool.js";
import { localWorkspace } from "./local-workspace.js";
import { notebookTool } from "./notebook-tool.js";
import { questionTool } from "./question-tool.js";
import { readTool } from "./read-tool.js";
import { todoTool } from "./todo-tool.js";
import { fetchTool, type WebOptions } from "./web/fetch-tool.js";
import { searchTool } from "./web/search-tool.js";
import type { Workspace } from "./workspace.js";
import { writeTool } from "./write-tool.js";

export interface CodingToolsOptions {
  /** The names of the tools to include. Default: all. */
  readonly only?: readonly string[] | undefined;
  /** Default: this machine. */
  readonly workspace?: Workspace | undefined;
  readonly web?: WebOptions | undefined;
}

/** The file, shell and web tools, with TodoWrite and AskUserQuestion. */
export function codingTools({ only, web, workspace }: CodingToolsOptions = {}): AnyTool[] {
  const local = localWorkspace();
  const makers = [readTool, writeTool, editTool, notebookTool, globTool, grepTool, bashTool];
  const all = [
    ...makers.map((make) => (workspace ? judgedIn(workspace, make(workspace)) : make(local))),
    ...backgroundTaskTools,
    fetchTool(web),
    searchTool,
    todoTool,
    questionTool,
  ];
  const names = all.map(({ name }) => name);
  const unknown = only?.find((name) => !names.includes(name));
  if (unknown !== undefined) {
    throw new AgentError("invalid_option", `Option \`only\` names "${unknown}". The tools are: ${names.join(", ")}.`);
  }
  return all.filter(({ name }) => only?.includes(name) ?? true);
}

/** Rules must follow the workspace's links, and not this machine's. */
function judgedIn(workspace: Workspace, anyTool: AnyTool): AnyTool {
  const tool = anyTool as Tool;
  const realPath = (path: string): Promise<string> => workspace.realPath(path);
  const touches: Tool["touches"] = async (input, context) => ({ ...(await tool.touches?.(input, context)), realPath });
  return { ...tool, touches };
}
