import { diffWordsWithSpace } from "diff";

const MAX_CHANGED_WORDS = 100;
/** If less of a line survives, it was rewritten, and marks would be noise. */
const MIN_SHARE_KEPT = 0.4;

/** As in `tool_finished.data.structuredPatch`, which has three lines of context. */
export interface Hunk {
  readonly oldStart: number;
  readonly newStart: number;
  readonly lines: readonly string[];
}

export type Range = readonly [start: number, end: number];

export interface Row {
  readonly sign: string;
  readonly number: number;
  readonly text: string;
  /** The words that differ from the line that it replaces, or that replaces it. */
  marks: readonly Range[];
}

export function rowsOf({ oldStart, newStart, lines }: Hunk): Row[] {
  let [oldNumber, newNumber] = [oldStart, newStart];
  const rows: Row[] = [];
  let removed: Row[] = [];
  for (const line of lines) {
    const sign = line.charAt(0);
    // "\ No newline at end of file"
    if (sign === "\\") continue;
    const row = { sign, number: sign === "-" ? oldNumber : newNumber, text: line.slice(1), marks: [] };
    if (sign !== "+") oldNumber++;
    if (sign !== "-") newNumber++;
    if (sign === " ") removed = [];
    else if (sign === "-") removed.push(row);
    else markWords(removed.shift(), row);
    rows.push(row);
  }
  return rows;
}

function markWords(removed: Row | undefined, added: Row): void {
  if (!removed) return;
  const changes = diffWordsWithSpace(removed.text, added.text, { maxEditLength: MAX_CHANGED_WORDS }) ?? [];
  const keptChars = changes.reduce((sum, one) => sum + (one.added || one.removed ? 0 : one.value.trim().length), 0);
  if (keptChars < MIN_SHARE_KEPT * Math.min(removed.text.trim().length, added.text.trim().length)) return;
  const marksIn = (otherSide: "added" | "removed"): Range[] => {
    let end = 0;
    return changes.flatMap((change): Range[] => {
      if (change[otherSide]) return [];
      end += change.value.length;
      return change.added || change.removed ? [[end - change.value.length, end]] : [];
    });
  };
  removed.marks = marksIn("added");
  added.marks = marksIn("removed");
}
