import type { EntryDraft, InputAnswer, InputBlock, RunScope } from "@halyard/core";
import { messageOf, reachMilestone, reminderBlock, textOf } from "@halyard/core";
import { find } from "./catalog.js";
import { invoke } from "./invoke.js";
import { type Attached, attachMentions } from "./mentions.js";
import { isContributed, isForUser, type SkillHost } from "./skill.js";

const SLASH_COMMAND = /^\s*\/([^\s/]+)(?:\s(.*))?$/s;

/** Turns `/name arguments` into its text, and attaches `@path` files. A name that is no command stays as typed. */
export async function expandInput(
  content: readonly InputBlock[],
  host: SkillHost,
  run: RunScope,
): Promise<InputAnswer | undefined> {
  const typed = content.find((block) => block.type === "text");
  const [prompt = "", name, rest = ""] = SLASH_COMMAND.exec(typed?.text ?? "") ?? [];
  const entry = name === undefined ? undefined : await find(name, host, run);
  if (!entry || !isForUser(entry)) {
    // What a hook has added is not the user's to have mentioned.
    const own = content.filter((block) => block.type === "text" && !block.text.startsWith("<system-reminder>"));
    const attached = await attachMentions(textOf(own, "\n"), host, run);
    return attached.content.length > 0
      ? { content: [...content, ...attached.content], append: logged(attached) }
      : undefined;
  }

  const args = rest.trim();
  const { block, context } = await reachMilestone(run, "UserPromptExpansion", {
    command_name: entry.name,
    command_args: args,
    expansion_type: isContributed(entry) ? "mcp_prompt" : "slash_command",
    prompt,
  });
  if (block !== undefined) return { block };
  try {
    const invoked = await invoke(entry, { args, invokedBy: "user", signal: run.signal }, host, run);
    const expanded = content.flatMap((one) => (one === typed ? invoked.content : one));
    return { content: [...expanded, ...context.map(reminderBlock)], append: logged(invoked) };
  } catch (error) {
    run.signal.throwIfAborted();
    return { block: `/${entry.name} failed. ${messageOf(error)}` };
  }
}

function logged({ state }: Attached): EntryDraft[] {
  return Object.keys(state).length > 0 ? [{ type: "state_changed", state }] : [];
}
