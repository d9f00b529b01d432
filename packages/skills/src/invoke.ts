import { dirname } from "node:path";
import { delegate, firstAnswer, pinnedKey, type RunScope, textBlock, textOf } from "@halyard/core";
import { activate, activationOf, whileActive } from "./activation.js";
import { type Attached, attachMentions } from "./mentions.js";
import { Placeholders } from "./placeholders.js";
import { outputOf, requireAllowed, type ShellRequest, segmentsOf, whyNoShell } from "./shell-expansion.js";
import { shellText } from "./shell-quoting.js";
import { type Invocable, isContributed, type Skill, type SkillHost } from "./skill.js";

const MAX_ARGUMENT_CHARS = 100_000;

export interface Invocation {
  readonly args: string;
  readonly invokedBy: ShellRequest["invokedBy"];
  readonly signal: AbortSignal;
  /** Gives the text of a `context: fork` skill, in place of running it. */
  readonly staysInline?: boolean;
}

/** What the model is to be sent, and the state to log with it. Throws if one of the skill's commands is refused or fails. */
export async function invoke(
  entry: Invocable,
  invocation: Invocation,
  host: SkillHost,
  run: RunScope,
): Promise<Attached> {
  const { args, signal } = invocation;
  if (args.length > MAX_ARGUMENT_CHARS) throw new Error(`The arguments are over ${MAX_ARGUMENT_CHARS} characters.`);
  const pin = (text: string): Attached["state"] =>
    entry.kind === "skill" ? { [pinnedKey(`skill:${entry.name}`)]: text } : {};
  if (isContributed(entry)) {
    const content = await entry.load(args, run);
    return { content, state: pin(`The skill ${entry.name}:\n\n${textOf(content, "\n")}`) };
  }

  const variables = variablesOf(entry, run);
  const activation = activationOf(entry, new Placeholders({ args: "", argumentNames: [], variables }), run);
  return whileActive(activation, run, async () => {
    const { text, mentioning } = await expand(entry, { ...invocation, variables }, host, run);
    const attached = await attachMentions(mentioning, host, run);
    const content = [textBlock(text), ...attached.content];
    if (entry.context === "fork" && !invocation.staysInline) return fork(entry, textOf(content, "\n\n"), signal, run);
    return { content, state: { ...attached.state, ...pin(text), ...activate(entry.name, activation) } };
  });
}

/** Whether invoking it does more than return text. */
export function hasEffects(entry: Invocable): boolean {
  return !isContributed(entry) && (entry.context === "fork" || (entry.isTrusted && segmentsOf(entry.body).length > 1));
}

function variablesOf({ file, variables }: Skill, run: RunScope): Record<string, string> {
  return {
    ...variables,
    ...(file !== undefined && { CLAUDE_SKILL_DIR: dirname(file) }),
    CLAUDE_PROJECT_DIR: run.view.cwd,
    CLAUDE_SESSION_ID: run.session.id,
    CLAUDE_EFFORT: run.view.run?.settings.effort ?? run.settings.effort ?? "",
  };
}

async function expand(
  skill: Skill,
  invocation: Invocation & { readonly variables: Record<string, string> },
  host: SkillHost,
  run: RunScope,
): Promise<{ text: string; mentioning: string }> {
  const { args, variables, invokedBy } = invocation;
  const placeholders = new Placeholders({ args, argumentNames: skill.arguments ?? [], variables });
  const obstacle = whyNoShell(skill, run);
  const written = segmentsOf(skill.body);
  const segments = written.map(({ text, isCommand }) => {
    if (!isCommand) return { text: placeholders.fill(text), isCommand };
    if (obstacle) return { text: `[\`${text}\` was not run, because ${obstacle}.]`, isCommand: false };
    return { text: placeholders.fill(text, (filling, before) => shellText(filling, before, text)), isCommand };
  });

  const request = { ...invocation, skill };
  // All are judged before any runs, so that a refusal leaves nothing half done.
  for (const { text, isCommand } of segments) if (isCommand) await requireAllowed(text, request, host, run);
  let body = "";
  for (const { text, isCommand } of segments) body += isCommand ? await outputOf(text, request, host, run) : text;

  const home = variables.CLAUDE_SKILL_DIR ? ` Its files are in ${variables.CLAUDE_SKILL_DIR}.` : "";
  const heading = skill.kind === "skill" || body === "" ? `Follow the skill ${skill.name}.${home}` : "";
  const trailer = args !== "" && !placeholders.hasUsedArguments ? `ARGUMENTS: ${args}` : "";
  // The model's arguments attach nothing: that would be a Read that no hook sees. Nor does a command's output.
  const prose = (invokedBy === "user" ? segments : written).filter(({ isCommand }) => !isCommand);
  const mentioning = [...(skill.isTrusted ? prose.map(({ text }) => text) : []), invokedBy === "user" ? args : ""];
  return { text: [heading, body, trailer].filter(Boolean).join("\n\n"), mentioning: mentioning.join("\n") };
}

async function fork(skill: Skill, prompt: string, signal: AbortSignal, run: RunScope): Promise<Attached> {
  const { name, agent: agentType, model } = skill;
  const delegation = { prompt, description: `Skill ${name}`, agentType, model, signal };
  const summary = await firstAnswer(run.handlers(delegate), delegation, run);
  if (!summary) throw new Error(`The skill ${name} runs in a subagent (\`context: fork\`), and this agent has none.`);
  const outcome = summary.status === "completed" ? "has finished" : `stopped early (${summary.reason})`;
  return {
    content: [textBlock(`The subagent that ran the skill ${name} ${outcome}. It reports:\n\n${summary.text}`)],
    state: {},
  };
}
