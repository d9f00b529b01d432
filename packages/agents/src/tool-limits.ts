import { type Handler, on, type RunScope } from "@halyard/core";
import { type AnyTool, authorize, isServerTool, withholdTool } from "@halyard/tools";
import type { ToolLimit } from "./backend.js";
import { lineageOf } from "./lineage.js";

export const AGENT_TOOL = "Agent";

const ROOT_ONLY = ["AskUserQuestion", "EnterWorktree", "ExitWorktree"];
/** Ways to reach other tools and their results, which no allowlist needs to name. */
const PLUMBING = ["ReadResult", "ToolSearch", "CallTool"];
const FOR_BACKGROUND_WORK = ["TaskOutput", "TaskStop"];

/** Holds a child to its own tool limits and to those that it has inherited. */
export function toolLimitHandlers(extraTools: readonly string[], mayNest: boolean): Handler[] {
  const limitsOn = ({ name }: { readonly name: string }, run: RunScope): readonly ToolLimit[] =>
    extraTools.includes(name) || PLUMBING.includes(name) ? [] : (lineageOf(run).toolLimits ?? []);
  return [
    on(withholdTool, (tool, run) => {
      if (ROOT_ONLY.includes(tool.name) || (tool.name === AGENT_TOOL && !mayNest)) return true;
      return limitsOn(tool, run).some((limit) => !permits(limit, tool));
    }),
    on(authorize, ({ call }, run) =>
      !call.isReadOnly && limitsOn(call.tool, run).some(({ readOnly }) => readOnly)
        ? { behavior: "deny", reason: "This subagent may only read.", source: "agent" }
        : undefined,
    ),
  ];
}

function permits({ tools, disallowedTools = [], readOnly }: ToolLimit, tool: AnyTool): boolean {
  if (readOnly && !isServerTool(tool) && (!tool.isReadOnly || tool.name === AGENT_TOOL)) return false;
  // An entry with a specifier is a deny rule, which the child's configuration layer carries.
  if (disallowedTools.some((entry) => !entry.includes("(") && names(entry, tool))) return false;
  if (tools === undefined || tools.some((entry) => names(entry, tool))) return true;
  return FOR_BACKGROUND_WORK.includes(tool.name) && tools.some((entry) => ["Bash", AGENT_TOOL].includes(nameIn(entry)));
}

function names(entry: string, tool: AnyTool): boolean {
  const name = nameIn(entry);
  const isServer = /^mcp__(?!.*(__|\*))/.test(name);
  const prefix = isServer ? `${name}__` : name.endsWith("*") ? name.slice(0, -1) : undefined;
  const known = [tool.name, ...(isServerTool(tool) ? [] : (tool.aliases ?? []))];
  return known.some((candidate) => (prefix === undefined ? candidate === name : candidate.startsWith(prefix)));
}

function nameIn(entry: string): string {
  const name = entry.replace(/(\(.*|:\*)$/s, "").trim();
  return name === "Task" ? AGENT_TOOL : name;
}

/** `Agent(Explore, Plan)` in an allowlist names the only types that the child may start. */
export function mayStart(type: string, run: RunScope): boolean {
  return (lineageOf(run).toolLimits ?? []).every(({ tools = [] }) => {
    const lists = tools.filter((entry) => nameIn(entry) === AGENT_TOOL).map((entry) => /\((.*)\)/s.exec(entry)?.[1]);
    const covers = (list = "*"): boolean => list.split(",").some((item) => [type, "*"].includes(item.trim()));
    return lists.length === 0 || lists.some((list) => covers(list));
  });
}
