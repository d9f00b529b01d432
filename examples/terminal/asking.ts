import type { CanUseTool, PermissionAnswer } from "halyard";
import type { Chat } from "./chat.js";
import { previewOf } from "./preview.js";
import type { Choice, Dialog } from "./state/dialog.js";

type Input = Parameters<CanUseTool>[1];
type Request = Parameters<CanUseTool>[2];
type Ask = (dialog: Dialog) => Promise<Choice>;

type Question = {
  readonly question: string;
  readonly options: { readonly label: string; readonly description?: string }[];
  readonly multiSelect?: boolean;
};

/** `canUseTool`, as dialogs. */
export async function askUser(chat: Chat, toolName: string, input: Input, request: Request): Promise<PermissionAnswer> {
  const ask: Ask = (dialog) => chat.screen.choose(dialog, request.signal);
  if (toolName === "AskUserQuestion") return askQuestions(ask, input);
  if (toolName === "ExitPlanMode") return approvePlan(ask, chat, input);

  const { reason, suggestedRules } = request;
  const always = { label: "Allow always", description: `${suggestedRules.join(", ")}, in this session` };
  const choices: [Dialog["options"][number], PermissionAnswer][] = [[{ label: "Allow once" }, { behavior: "allow" }]];
  if (suggestedRules.length > 0) choices.push([always, { behavior: "allow", saveRules: suggestedRules }]);
  const choice = await ask({
    title: `Allow ${toolName}${request.sessionId === chat.session.id ? "" : " in a subagent"}?`,
    note: reason,
    preview: await previewOf(toolName, input, chat.setup.cwd),
    options: [...choices.map(([option]) => option), { label: "Deny" }],
    placeholder: "Or type what to do instead",
  });
  return choices.find((_, index) => choice.picked.includes(index))?.[1] ?? refusal(choice);
}

async function askQuestions(ask: Ask, input: Input): Promise<PermissionAnswer> {
  const answers: [string, string[]][] = [];
  for (const { question, options, multiSelect } of input.questions as Question[]) {
    const choice = await ask({
      title: question,
      options,
      isMultiple: multiSelect,
      placeholder: "Or type your own answer",
    });
    const labels = options.filter((_, index) => choice.picked.includes(index)).map(({ label }) => label);
    if (choice.text) labels.push(choice.text);
    if (labels.length === 0) return refusal(choice);
    answers.push([question, labels]);
  }
  return { behavior: "allow", updatedInput: { ...input, answers: Object.fromEntries(answers) } };
}

async function approvePlan(ask: Ask, chat: Chat, { plan }: Input): Promise<PermissionAnswer> {
  const choice = await ask({
    title: "Go ahead with this plan?",
    preview: { kind: "markdown", text: String(plan) },
    options: [
      { label: "Yes, and ask before edits" },
      { label: "Yes, and accept edits" },
      { label: "No, keep planning" },
    ],
    placeholder: "Or type what to change",
  });
  const mode = (["default", "acceptEdits"] as const).find((_, index) => choice.picked.includes(index));
  if (!mode) return refusal(choice);
  await chat.setMode(mode);
  return { behavior: "allow" };
}

function refusal({ text }: Choice): PermissionAnswer {
  return { behavior: "deny", message: text && `The user declined, and said: ${text}` };
}
