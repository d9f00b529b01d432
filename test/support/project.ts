import { join } from "node:path";
import type { AgentOptions } from "halyard";
import { codingTools } from "halyard/coding";
import { type Script, says } from "halyard/testing";
import { scriptedAgent, tempFolder } from "./index.js";

/** An agent in `repo/` of a temporary folder, whose `home/` and `managed/` stand in for the machine's. */
export function projectAgent(
  files: Record<string, string | Uint8Array | object>,
  options: AgentOptions | ((top: string) => AgentOptions) = {},
  script: Script = () => says("Done."),
) {
  const written = Object.entries({ "repo/.git/HEAD": "", ...files }).map(([name, content]) => [
    name,
    typeof content === "string" || content instanceof Uint8Array ? content : JSON.stringify(content, null, 2),
  ]);
  const top = tempFolder(Object.fromEntries(written));
  const cwd = join(top, "repo");
  const made = scriptedAgent(script, {
    cwd,
    tools: codingTools(),
    settingSources: ["managed", "user", "project", "local"],
    settingRoots: { managed: join(top, "managed"), home: join(top, "home"), ceiling: top },
    ...(typeof options === "function" ? options(top) : options),
  });
  /** All that the conversation holds in a request, by default the last. */
  const sent = (index = -1) => textsIn(made.model.requests.at(index).messages).join("\n");
  return { ...made, top, cwd, sent };
}

export function markdown(header: string, body = "The body.") {
  return `---\n${header}\n---\n${body}\n`;
}

export function timesIn(text: string, part: string) {
  return text.split(part).length - 1;
}

function textsIn(value) {
  if (typeof value === "string") return [value];
  return Array.isArray(value) ? value.flatMap(textsIn) : textsIn(value.content ?? value.text ?? []);
}
