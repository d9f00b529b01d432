import { type Invocable, isContributed, isForModel } from "./skill.js";

const MAX_ENTRY_CHARS = 1536;
/** About 4,000 tokens. */
const MAX_LISTING_CHARS = 16_000;

export interface Listing {
  readonly text: string | undefined;
  /** Those that it leaves without a description, to be brought up when they become relevant. */
  readonly undescribed: readonly Invocable[];
}

export function listingLine(entry: Invocable): string {
  const about = [entry.description, !isContributed(entry) && entry.whenToUse].filter(Boolean).join(" ");
  const hint = entry.argumentHint ? ` (arguments: ${entry.argumentHint})` : "";
  const line = `${entry.name}${hint}: ${about.slice(0, MAX_ENTRY_CHARS)}`.slice(0, 2 * MAX_ENTRY_CHARS);
  // On one line, so that a description cannot pass for another entry, or for the end of the reminder.
  return `- ${line.replace(/\s+/g, " ").replaceAll("</system-reminder", "<\\/system-reminder").trim()}`;
}

/** Names and descriptions if they all fit. If not, half the room goes to those, and half to bare names. */
export function listingOf(entries: readonly Invocable[]): Listing {
  const listed = entries.filter((entry) => isForModel(entry) && (isContributed(entry) || !entry.paths));
  if (listed.length === 0) return { text: undefined, undescribed: [] };
  const lead = "These skills can be loaded with the Skill tool. When one fits the task, load it before you start.";
  const whole = fitting(listed, listingLine, MAX_LISTING_CHARS);
  if (whole.length === listed.length) return { text: [lead, ...whole].join("\n"), undescribed: [] };

  const lines = fitting(listed, listingLine, MAX_LISTING_CHARS / 2);
  const undescribed = listed.slice(lines.length);
  const names = fitting(undescribed, ({ name }) => `${name.replace(/[\s<]+/g, " ")},`, MAX_LISTING_CHARS / 2);
  const more = `There are ${undescribed.length} more. To search them, give the Skill tool keywords for a name. Among them:`;
  return { text: [lead, ...lines, more, names.join(" ").slice(0, -1)].join("\n"), undescribed };
}

function fitting(entries: readonly Invocable[], word: (entry: Invocable) => string, maxChars: number): string[] {
  const words: string[] = [];
  let room = maxChars;
  for (const entry of entries) {
    const text = word(entry);
    room -= text.length + 1;
    if (room < 0) break;
    words.push(text);
  }
  return words;
}
