import type { Memory } from "./memory-folder.js";

const DAY_MS = 24 * 60 * 60 * 1000;
const MAX_QUERY_WORDS = 200;
const COMMON_WORDS = new Set(
  "the and for are but not you your with this that have has was can how what when why from into about please should would".split(
    " ",
  ),
);

/** Plurals and a few endings are folded, so that "tests" finds "testing". */
function wordsOf(text: string): string[] {
  const words = text.toLowerCase().match(/[\p{Script=Han}]|[\p{L}\p{N}]{3,}/gu) ?? [];
  return words.filter((word) => !COMMON_WORDS.has(word)).map((word) => word.replace(/(?<=...)(ing|ed|s)$/, ""));
}

/** The memories whose name and description share the rarest words with `query`. It asks no model, so it is free. */
export function mostRelevant(memories: readonly Memory[], query: string, limit: number): Memory[] {
  const wanted = new Set(wordsOf(query).slice(0, MAX_QUERY_WORDS));
  const shared = memories.map(
    ({ name, description }) => new Set(wordsOf(`${name} ${description}`).filter((word) => wanted.has(word))),
  );
  const holders = new Map<string, number>();
  for (const words of shared) for (const word of words) holders.set(word, (holders.get(word) ?? 0) + 1);
  const rarity = (word: string): number => Math.log(1 + memories.length / (holders.get(word) ?? 1));

  const scored = memories
    .map((memory, index) => ({
      memory,
      score: [...(shared[index] ?? [])].reduce((sum, word) => sum + rarity(word), 0),
    }))
    .sort((a, b) => b.score - a.score || b.memory.modifiedAt - a.memory.modifiedAt);
  const floor = (scored[0]?.score ?? 0) / 3;
  return scored.slice(0, limit).flatMap(({ memory, score }) => (score > floor ? memory : []));
}

/** With its age, since what was true a year ago may not be now. */
export function presented({ name, type, description, body, modifiedAt }: Memory, now: number): string {
  const days = Math.floor((now - modifiedAt) / DAY_MS);
  const age = days < 1 ? "today" : days === 1 ? "1 day ago" : `${days} days ago`;
  return `## ${name} (${type}, saved ${age})\n${description}\n\n${body}`;
}
