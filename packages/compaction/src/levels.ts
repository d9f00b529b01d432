import type { ContentBlock, Message, ToolResultBlock, ViewEdit } from "@halyard/core";
import { estimateContentTokens, isThinking, isToolUse, reminderBlock, textOf } from "@halyard/core";
import { clipped, isMedia, toGetBack } from "./archive.js";
import { blocksIn, changingBlocks } from "./blocks.js";
import { cutPlaces } from "./draft.js";
import type { Level, LevelInput } from "./options.js";
import { clearedResult } from "./server-clearing.js";

/** Below this, what stands in for a result is hardly shorter. */
const MIN_CLEARED_TOKENS = 100;
const MIN_FOLDED_TOKENS = 300;
const FOLDED_HEAD_CHARS = 300;
const DIGEST_CHARS = 160;

type Range = [from: number, to: number];

/** Level 1: drops the rounds that hold nothing but calls whose results the model can get again. */
export const snip: Level = (input) => {
  const ranges = runsOfRounds(
    input,
    (reply, results) =>
      reply.content.every((block) => isToolUse(block) || isThinking(block)) && results.content.every(input.isClearable),
  );
  const removed = ranges.flatMap((range) => input.messages.slice(...range));
  if (removed.length === 0) return [];
  const calls = blocksIn(removed).filter(isToolUse);
  const names = [...new Set(calls.map(({ name }) => name))].join(", ");
  const note = reminderBlock(
    `From here on, ${calls.length} old calls (${names}) were taken out with their results. ${toGetBack(input.keep(removed))}`,
  );
  return ranges
    .map(([from, to], index): ViewEdit => ({ type: "cut", from, to, note: index === 0 ? note : undefined }))
    .reverse();
};

/** Level 2: leaves the calls, and replaces the results that the model can get again. */
export const microCompact: Level = ({ messages, tailStart, isClearable, keep }) =>
  changingBlocks(messages, [0, tailStart], (block) => {
    if (block.type !== "tool_result" || !isClearable(block)) return undefined;
    if (estimateContentTokens(block.content) < MIN_CLEARED_TOKENS) return undefined;
    keep(block);
    return clearedResult(block);
  });

const foldResults: Level = ({ messages, tailStart, keep }) =>
  changingBlocks(messages, [0, tailStart], (block) =>
    block.type === "tool_result" && estimateContentTokens(block.content) >= MIN_FOLDED_TOKENS && !loadsTools(block)
      ? shortened(block, FOLDED_HEAD_CHARS, keep)
      : undefined,
  );

const foldThinking: Level = ({ messages, tailStart }) =>
  blocksIn(messages.slice(0, tailStart)).some(isThinking) ? [{ type: "drop_thinking", from: 0, to: tailStart }] : [];

/** Each stretch of tool rounds becomes a line for each round, if that is shorter. */
const foldSections: Level = (input) => {
  const isPlain = (block: ContentBlock): boolean => block.type === "tool_result" && !loadsTools(block);
  const ranges = runsOfRounds(input, (_, results) => results.content.every(isPlain));
  return ranges.reverse().flatMap(([from, to]): ViewEdit[] => {
    const section = input.messages.slice(from, to);
    const digest = digestOf(section);
    if (
      estimateContentTokens(digest) + MIN_CLEARED_TOKENS >
      estimateContentTokens(section.flatMap(({ content }) => content))
    )
      return [];
    const note = reminderBlock(
      `Your next steps are folded to a line each. ${toGetBack(input.keep(section))}\n${digest}`,
    );
    return [{ type: "cut", from, to, note }];
  });
};

/** Level 3, in stages that each lose more than the one before. */
export const COLLAPSE_STAGES: readonly Level[] = [foldResults, foldThinking, foldSections];

export function shortened(result: ToolResultBlock, headChars: number, keep: LevelInput["keep"]): ToolResultBlock {
  const hasMedia = typeof result.content !== "string" && result.content.some(isMedia);
  const note = `[The rest${hasMedia ? ", with its media," : ""} is left out. ${toGetBack(keep(result))}]`;
  return { ...result, content: `${clipped(textOf(result.content, "\n"), headChars)}\n${note}` };
}

function loadsTools({ content }: ToolResultBlock): boolean {
  return typeof content !== "string" && content[0]?.type === "tool_reference";
}

/** The longest stretches before the tail of replies and their results that pass `test`. Each follows a user's message. */
function runsOfRounds(
  { messages, tailStart }: LevelInput,
  test: (reply: Message, results: Message) => boolean,
): Range[] {
  const places = new Set([...cutPlaces(messages), tailStart]);
  const ranges: Range[] = [];
  for (const from of places) {
    const [reply, results] = messages.slice(from, from + 2);
    const isRound = reply?.role === "assistant" && results?.role === "user" && places.has(from + 2);
    if (!isRound || from + 2 > tailStart || !test(reply, results)) continue;
    const open = ranges.at(-1);
    if (open?.[1] === from) open[1] = from + 2;
    else ranges.push([from, from + 2]);
  }
  return ranges;
}

function digestOf(section: readonly Message[]): string {
  const brief = (text: string): string => clipped(text, DIGEST_CHARS).replace(/\s+/g, " ").replaceAll("<", "‹");
  // What tools returned is left out: the note speaks for the harness, and their words must not.
  const failed = new Set(
    blocksIn(section).flatMap((block) => (block.type === "tool_result" && block.is_error ? block.tool_use_id : [])),
  );
  const lines = section.flatMap(({ role, content }) => {
    if (role !== "assistant") return [];
    const calls = content
      .filter(isToolUse)
      .map(({ id, name, input }) => `${name} ${brief(JSON.stringify(input))}${failed.has(id) ? " (failed)" : ""}`);
    return `- ${[brief(textOf(content, " ")), ...calls].filter(Boolean).join(" → ")}`;
  });
  return lines.join("\n");
}
