import { type Awaitable, andThen, mapTogether } from "./awaitable.js";
import { type EntryDraft, type Inventory, reminder } from "./entries.js";
import { collectAnswers } from "./extension.js";
import type { SystemSection } from "./model.js";
import { inventory, type PromptSection, promptSections } from "./points.js";
import { Redactor, redact } from "./redaction.js";
import type { RunScope } from "./scope.js";

interface Rendered {
  readonly section: PromptSection;
  readonly text: string;
}

const STATE_PREFIX = "section:";
const stateKey = (section: PromptSection): string => STATE_PREFIX + section.name;

/** The entries that fix a new session's prompt and tool list. */
export async function renderPrompt(run: RunScope): Promise<EntryDraft[]> {
  const [rendered, tools, listed] = await Promise.all([
    andThen(sectionsOf(run), (sections) => render(sections, run)),
    run.deps.describeTools(run),
    collectAnswers(run.handlers(inventory), run),
  ]);
  const placed = (placement: PromptSection["placement"]): Rendered[] =>
    rendered.filter(({ section, text }) => section.placement === placement && text !== "");
  const system = [...placed("static"), ...placed("dynamic")].map(
    ({ section, text }): SystemSection => ({ name: section.name, text, isStatic: section.placement === "static" }),
  );
  const names = (kind: keyof Inventory): string[] => joined(listed.map((answer) => answer[kind] ?? []));
  return [
    {
      type: "session_started",
      model: run.model,
      tools: [...new Set([...tools.map((tool) => tool.name), ...names("tools")])],
      servers: names("servers"),
      commands: names("commands"),
      agents: names("agents"),
      skills: names("skills"),
    },
    { type: "prompt_rendered", system, tools },
    ...announce(placed("reminder"), ({ text }) => text),
  ];
}

/** News of the sections that are due for a refresh, or new to the session, and no longer say what was sent. */
export async function promptUpdates(run: RunScope, moment: "run" | "turn"): Promise<EntryDraft[]> {
  const sent = (section: PromptSection): unknown =>
    run.view.values.get(stateKey(section)) ?? run.view.prompt?.system.find(({ name }) => name === section.name)?.text;
  const due = (await sectionsOf(run)).filter((section) => {
    const refresh = section.refresh ?? (section.placement === "static" ? "run" : "never");
    return refresh === moment || (moment === "run" && sent(section) === undefined && section.placement !== "reminder");
  });
  if (due.length === 0) return [];
  const changed = (await render(due, run)).filter(({ section, text }) => text !== (sent(section) ?? ""));
  return announce(changed, ({ section, text }) =>
    text === ""
      ? `What you were told under "${section.name}" no longer applies.`
      : `Update to "${section.name}". It replaces any earlier version:\n\n${text}`,
  );
}

/** The current text of the sections that live in the conversation, for restating after a summary. */
export function sentSections(run: RunScope): { readonly name: string; readonly text: string }[] {
  return [...run.view.values].flatMap(([key, text]) =>
    key.startsWith(STATE_PREFIX) && typeof text === "string" && text !== ""
      ? { name: key.slice(STATE_PREFIX.length), text }
      : [],
  );
}

function sectionsOf(run: RunScope): Awaitable<PromptSection[]> {
  return run.local(promptSections, gatherSections);
}

function gatherSections(run: RunScope): Awaitable<PromptSection[]> {
  return andThen(collectAnswers(run.handlers(promptSections), run), joined);
}

/** `flat` costs several times as much. */
function joined<Item>(lists: readonly (readonly Item[])[]): Item[] {
  return ([] as Item[]).concat(...lists);
}

function render(sections: readonly PromptSection[], run: RunScope): Awaitable<Rendered[]> {
  return mapTogether(sections, (section) =>
    andThen(section.render(run), (whole) => ({ section, text: whole ? fitToSend(whole, section, run) : "" })),
  );
}

function fitToSend(whole: string, { placement }: PromptSection, run: RunScope): string {
  // A reminder is also kept as state, to be compared and restated.
  const text = placement === "reminder" ? new Redactor(run.handlers(redact)).text(whole, "prompt") : whole;
  return /\S/.test(text) ? text.toWellFormed() : "";
}

function announce(rendered: readonly Rendered[], word: (rendered: Rendered) => string): EntryDraft[] {
  if (rendered.length === 0) return [];
  const state = Object.fromEntries(rendered.map(({ section, text }) => [stateKey(section), text]));
  return [reminder(rendered.map(word).join("\n\n")), { type: "state_changed", state }];
}
