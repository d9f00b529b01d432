import { AgentError } from "@halyard/core";
import { type AnyTool, backgroundTaskTools } from "@halyard/tools";
import { bashTool } from "./bash-tool.js";
import { editTool } from "./edit-tool.js";
import { globTool } from "./glob-tool.js";
import { grepTool } from "./grep-tool.js";
import { localWorkspace } from "./local-workspace.js";
import { readTool } from "./read-tool.js";
import type { Workspace } from "./workspace.js";
import { writeTool } from "./write-tool.js";

export interface CodingToolsOptions {
  /** The names of the tools to include. Default: all. */
  readonly only?: readonly string[] | undefined;
  /** Default: this machine. */
  readonly workspace?: Workspace | undefined;
}

/** Read, Write, Edit, Glob, Grep and Bash, with TaskOutput and TaskStop for background commands. */
export function codingTools({ only, workspace = localWorkspace() }: CodingToolsOptions = {}): AnyTool[] {
  const makers = [readTool, writeTool, editTool, globTool, grepTool, bashTool];
  const all = [...makers.map((make) => make(workspace)), ...backgroundTaskTools];
  const names = all.map(({ name }) => name);
  const unknown = only?.find((name) => !names.includes(name));
  if (unknown !== undefined) {
    throw new AgentError("invalid_option", `Option \`only\` names "${unknown}". The tools are: ${names.join(", ")}.`);
  }
  return all.filter(({ name }) => only?.includes(name) ?? true);
}
