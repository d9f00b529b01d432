import type { Json } from "@halyard/core";

// Diffing costs the square of the change, and a patch this large is read by nobody.
const MAX_CHANGED_LINES = 1000;
const MAX_PATCH_CHARS = 100_000;

/** Hunks with three lines of context, for hosts and hooks. Empty if the change is too large to show. */
export async function hunksBetween(before: string, after: string): Promise<Json[]> {
  const { structuredPatch } = await import("diff");
  const patch = structuredPatch("", "", before, after, "", "", { context: 3, maxEditLength: MAX_CHANGED_LINES });
  const hunks = patch?.hunks.map((hunk) => ({ ...hunk })) ?? [];
  const chars = hunks.flatMap((hunk) => hunk.lines).reduce((sum, line) => sum + line.length, 0);
  return chars <= MAX_PATCH_CHARS ? hunks : [];
}
