import { symlinkSync } from "node:fs";
import { join } from "node:path";
import type { AgentOptions } from "halyard";
import { codingTools } from "halyard/coding";
import { TABLE_FILES } from "./command-table.js";
import { scriptedAgent, tempFolder } from "./index.js";

/** A small project with a link `out` that leaves it, and ways to ask for verdicts there. Nothing is run. */
export function judgeIn(options: AgentOptions = {}, files: readonly string[] = []) {
  const names = [
    ...[...TABLE_FILES, ...files].map((name) => `work/project/${name}`),
    "work/secret",
    "work/other/secret",
  ];
  const base = tempFolder(Object.fromEntries(names.map((name) => [name, "text\n"])));
  const cwd = join(base, "work/project");
  symlinkSync(join(base, "work/other"), join(cwd, "out"));
  const home = join(base, "home");
  const { agent } = scriptedAgent([], {
    cwd,
    env: { HOME: home },
    ...options,
    tools: [...codingTools(), ...(options.tools ?? [])],
  });
  const verdict = async (tool: string, input = {}) => (await agent.explainPermission(tool, input)).behavior;
  const bash = (command: string) => verdict("Bash", { command });
  return {
    agent,
    base,
    cwd,
    home,
    verdict,
    bash,
    read: (file_path: string) => verdict("Read", { file_path }),
    write: (file_path: string) => verdict("Write", { file_path, content: "" }),
    /** The commands whose verdict is none of these. */
    async otherThan(expected: string | string[], commands: readonly string[]) {
      const wrong = [];
      for (const command of commands) if (![expected].flat().includes(await bash(command))) wrong.push(command);
      return wrong;
    },
  };
}

/** A configuration layer, as a settings file would supply it. */
export function layer(config) {
  const layers = [config];
  return { name: "layer", handlers: [{ point: "config_layers", handle: () => layers }] };
}
