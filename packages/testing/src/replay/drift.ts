import { sharedParts } from "./recording.js";

const MAX_LINES_SHOWN = 60;
const MAX_LINE_CHARS = 240;
const MAX_EDITS = 2000;

/** Says how a request differs from the likeliest of the recorded ones that are left. */
export async function describeDrift(sent: readonly string[], left: readonly (readonly string[])[]): Promise<string> {
  const own = new Set(sent);
  const distance = (parts: readonly string[]): number => {
    const common = parts.filter((part) => own.has(part)).length;
    return Math.max(parts.length, sent.length) - common;
  };
  const [recorded] = left.toSorted((a, b) => distance(a) - distance(b));
  if (!recorded) return `comes after the last recorded one. It ends with:\n${shown(sent.at(-1)?.split("\n") ?? [])}`;

  const { structuredPatch } = await import("diff");
  const from = sharedParts(sent, recorded);
  const [before = "", after = ""] = [recorded, sent].map((parts) => `${parts.slice(from).join("\n")}\n`);
  const patch = structuredPatch("", "", before, after, "", "", { context: 2, maxEditLength: MAX_EDITS });
  const lines = patch?.hunks.flatMap((hunk) => ["@@", ...hunk.lines]) ?? [`-${recorded[from]}`, `+${sent[from]}`];
  const place = (sent[from] ?? recorded[from])?.split("\n", 1)[0]?.slice(2);
  return `differs from the recording, first in "${place}" (- recorded, + sent):\n${shown(lines)}`;
}

function shown(lines: readonly string[]): string {
  const kept = lines.slice(0, MAX_LINES_SHOWN).map((line, index) => {
    if (line.length <= MAX_LINE_CHARS) return line;
    // A long line is cut to where it parts from its other version.
    const other = lines[line.startsWith("-") ? index + 1 : index - 1] ?? "";
    const start = Math.max(1, sharedParts(line.slice(1).split(""), other.slice(1).split("")) - MAX_LINE_CHARS / 3);
    return `${line[0]}${start > 1 ? "…" : ""}${line.slice(start, start + MAX_LINE_CHARS)}…`;
  });
  if (lines.length > kept.length) kept.push(`… and ${lines.length - kept.length} more lines`);
  // Tool output can hold control sequences, and this goes to a terminal.
  return kept
    .join("\n")
    .replace(/[^\P{Cc}\n\t]/gu, (character) => `\\x${character.charCodeAt(0).toString(16).padStart(2, "0")}`);
}
