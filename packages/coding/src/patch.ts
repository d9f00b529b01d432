import type { Json } from "@halyard/core";
import { sharedEnds } from "@halyard/tools";

// Diffing costs the square of the change, and a patch this large is read by nobody.
const MAX_CHANGED_LINES = 1000;
const MAX_PATCH_CHARS = 100_000;
const CONTEXT_LINES = 3;
const NEWLINE = 10;

/** Hunks with three lines of context, for hosts and hooks. Empty if the change is too large to show. */
export async function hunksBetween(before: Buffer, after: Buffer): Promise<Json[]> {
  const { structuredPatch } = await import("diff");
  const { start, tail, linesBefore } = aroundChange(before, after);
  const [from = "", to = ""] = [before, after].map((bytes) => bytes.toString("utf8", start, bytes.length - tail));
  const patch = structuredPatch("", "", from, to, "", "", { context: CONTEXT_LINES, maxEditLength: MAX_CHANGED_LINES });
  const hunks = (patch?.hunks ?? []).map((hunk) => ({
    ...hunk,
    oldStart: hunk.oldStart + linesBefore,
    newStart: hunk.newStart + linesBefore,
  }));
  const chars = hunks.flatMap((hunk) => hunk.lines).reduce((sum, line) => sum + line.length, 0);
  return chars <= MAX_PATCH_CHARS ? hunks : [];
}

/** The whole lines at each end that are too far from the change to be its context, and so need no diffing. */
function aroundChange(before: Buffer, after: Buffer): { start: number; tail: number; linesBefore: number } {
  const shared = sharedEnds(before, after);
  const lineStarts = [0];
  for (let at = before.indexOf(NEWLINE); at >= 0 && at < shared.head; at = before.indexOf(NEWLINE, at + 1)) {
    lineStarts.push(at + 1);
  }
  const linesBefore = Math.max(0, lineStarts.length - 1 - CONTEXT_LINES);
  let end = before.length - shared.tail;
  for (let line = 0; line <= CONTEXT_LINES; line++) end = before.indexOf(NEWLINE, end) + 1 || before.length;
  return { start: lineStarts[linesBefore] ?? 0, tail: before.length - end, linesBefore };
}
