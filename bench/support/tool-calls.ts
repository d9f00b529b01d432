import { spawn } from "node:child_process";
import { once } from "node:events";
import { text } from "node:stream/consumers";
import { type CallModel, createAgent } from "halyard";
import { codingTools } from "halyard/coding";
import type { JsonObject } from "halyard/core";
import { type Cost, costOf } from "./measure.js";

export type Call = readonly [name: string, input: JsonObject];

/** The cost of a run that makes these calls of coding tools in turn. The last result must contain `expected`. */
export async function costOfCalls(cwd: string, calls: readonly Call[], expected: string): Promise<Cost> {
  const callModel: CallModel = ({ messages }) => {
    const [name, input = {}] = calls[messages.length >> 1] ?? [];
    if (name) return { content: [{ type: "tool_use", id: `call_${messages.length}`, name, input }] };
    const result = JSON.stringify(messages.at(-1));
    if (!result.includes(expected)) throw new Error(`"${expected}" is not in ${result.slice(0, 500)}`);
    return { content: "Done." };
  };
  await using agent = createAgent({
    cwd,
    tools: codingTools(),
    permissionMode: "bypassPermissions",
    deps: { callModel },
  });
  return await costOf(() => agent.run("Work"));
}

/** The cost of starting a program and reading its output, with nothing around it. */
export function costOfSpawn(cwd: string, program: string, args: readonly string[], calls = 1): Promise<Cost> {
  const run = async (): Promise<void> => {
    const child = spawn(program, args, { cwd, stdio: ["ignore", "pipe", "inherit"] });
    const [[code]] = await Promise.all([once(child, "close"), text(child.stdout)]);
    if (code !== 0) throw new Error(`${program} ended with ${code}.`);
  };
  return costOf(run, { calls });
}
