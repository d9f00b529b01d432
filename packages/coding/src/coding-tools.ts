import { AgentError } from "@halyard/core";
import { type AnyTool, backgroundTaskTools } from "@halyard/tools";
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
export function codingTools({ only, web, workspace = localWorkspace() }: CodingToolsOptions = {}): AnyTool[] {
  const makers = [readTool, writeTool, editTool, notebookTool, globTool, grepTool, bashTool];
  const all = [
    ...makers.map((make) => make(workspace)),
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
