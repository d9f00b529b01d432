import { CUT_MARGIN_CHARS, configOf, type Env, onAbort, type RunScope, reachMilestone, safeStart } from "@halyard/core";
import { explainCall } from "@halyard/tools";
import type { Skill, SkillHost } from "./skill.js";

const TIMEOUT_MS = 120_000;
const MAX_OUTPUT_CHARS = 30_000;
const COMMAND = /^[ \t]*```!([\s\S]*?)^[ \t]*```|(?<=^|\s)!`([^`\n]+)`/gm;
/** For these, 1 means "nothing found" or "they differ". */
const ENDS_IN_SEARCH = /(?:^|[|;&\n])[ \t]*(?:git\s+)?(?:[ef]?grep|rg|diff)\s(?:"[^"]*"|'[^']*'|2>&1|[^|;&\n"'])*$/;

export interface Segment {
  readonly text: string;
  readonly isCommand: boolean;
}

export interface ShellRequest {
  readonly skill: Skill;
  readonly invokedBy: "user" | "model";
  readonly variables: Env;
  readonly signal: AbortSignal;
}

/** A body cut into prose and commands. It is cut before anything is filled in, so arguments cannot add a command. */
export function segmentsOf(body: string): Segment[] {
  const segments: Segment[] = [];
  let position = 0;
  for (const { 0: whole, 1: fenced, 2: inline = "", index } of body.matchAll(COMMAND)) {
    segments.push({ text: body.slice(position, index), isCommand: false });
    segments.push({ text: (fenced ?? inline).trim(), isCommand: true });
    position = index + whole.length;
  }
  return [...segments, { text: body.slice(position), isCommand: false }];
}

/** Why a skill's commands are left as they are, if they are. */
export function whyNoShell(skill: Skill, run: RunScope): string | undefined {
  if (!skill.isTrusted) return "the project is not trusted";
  if (skill.shell !== undefined && skill.shell !== "bash") return `${skill.shell} is not supported`;
  const isDisabled = configOf(run).some(({ settings }) => settings?.disableSkillShellExecution === true);
  return isDisabled ? "the settings turn this off" : undefined;
}

/** Throws unless the rules allow the command without asking, and no hook objects. */
export async function requireAllowed(
  command: string,
  request: ShellRequest,
  host: SkillHost,
  run: RunScope,
): Promise<void> {
  const verdict = await explainCall(await host.tool("Bash", run), { command }, host.registry, run);
  const refuse = (reason: string): Error => new Error(`The command \`${command}\` is not allowed. ${reason}`);
  if (verdict.behavior === "deny") throw refuse(verdict.reason);
  if (verdict.behavior === "ask") throw refuse(`${verdict.reason} Nobody is asked here: add it to \`allowed-tools\`.`);
  const { block } = await reachMilestone(run, "PreSkillShellCommand", {
    tool_name: "Bash",
    tool_input: { command },
    command_name: request.skill.name,
    invoked_by: request.invokedBy,
  });
  if (block !== undefined) throw refuse(block);
}

/** Throws if the command fails. */
export async function outputOf(
  command: string,
  request: ShellRequest,
  host: SkillHost,
  run: RunScope,
): Promise<string> {
  const spawn = await host.spawn(run);
  request.signal.throwIfAborted();
  const env = { ...run.env, ...request.variables };
  const child = await spawn({ program: "bash", args: ["-c", command], cwd: run.view.cwd, env });
  const timeout = AbortSignal.timeout(TIMEOUT_MS);
  const stopListening = [timeout, request.signal].map((signal) => onAbort(signal, () => void child.kill()));
  try {
    const [stdout, stderr, { code }] = await Promise.all([
      bounded(child.stdout, run),
      bounded(child.stderr, run),
      // What it left in the background would hold the pipes open.
      child.exited.finally(() => (child.isAlive() ? child.kill() : undefined)),
    ]);
    request.signal.throwIfAborted();
    const output = [stdout, stderr].filter(Boolean).join("\n");
    if (code === 0 || (code === 1 && ENDS_IN_SEARCH.test(command))) return output;
    const outcome = timeout.aborted ? `took longer than ${TIMEOUT_MS} ms` : `failed with exit code ${code}`;
    throw new Error(`The command \`${command}\` ${outcome}.\n${output}`.trim());
  } finally {
    for (const stop of stopListening) stop();
  }
}

async function bounded(chunks: AsyncIterable<Uint8Array>, run: RunScope): Promise<string> {
  const decoder = new TextDecoder();
  let text = "";
  for await (const chunk of chunks) {
    if (text.length <= MAX_OUTPUT_CHARS + CUT_MARGIN_CHARS) text += decoder.decode(chunk, { stream: true });
  }
  return text.length > MAX_OUTPUT_CHARS
    ? `${safeStart(text, MAX_OUTPUT_CHARS, run)}\n[The rest is cut.]`
    : text.trimEnd();
}
