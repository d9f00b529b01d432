import { isDeferred, type Message, type ModelRequest } from "@halyard/core";

export interface CacheControl {
  readonly type: "ephemeral";
  readonly ttl?: "1h";
}

/** The API looks this many blocks back from a breakpoint for an earlier request's entry. */
const LOOK_BACK_BLOCKS = 20;

/** Of the API's four, one is for the part that sessions share. */
const MAX_MESSAGE_BREAKPOINTS = 3;

interface Breakpoints {
  readonly markedTool: number;
  readonly markedSection: number;
  /** The messages whose last block gets one, in order. */
  readonly breakpoints: readonly number[];
}

export const NO_BREAKPOINTS: Breakpoints = { markedTool: -1, markedSection: -1, breakpoints: [] };

/** The first one ends what every session of the agent shares: the static sections or, without any, the tools. */
export function breakpointsOf(request: ModelRequest): Breakpoints {
  const markedSection = request.system.findLastIndex((section) => section.isStatic);
  const markedTool = markedSection < 0 ? request.tools.findLastIndex((tool) => !isDeferred(tool)) : -1;
  return { markedTool, markedSection, breakpoints: messageBreakpoints(request) };
}

function messageBreakpoints({ messages, cacheBoundaries = [] }: ModelRequest): number[] {
  const last = userMessageBefore(messages, messages.length);
  if (last < 0) return [];
  // Where the previous request ended. After a wide turn, the last breakpoint cannot see back to it.
  const previous = userMessageBefore(messages, last);
  const blocksSince = messages.slice(previous + 1, last + 1).reduce((sum, { content }) => sum + content.length, 0);
  const newest = previous >= 0 && blocksSince >= LOOK_BACK_BLOCKS ? [previous, last] : [last];
  const boundaries = cacheBoundaries.filter((index) => index < (newest[0] as number) && canBeMarked(messages[index]));
  return [...boundaries, ...newest].slice(-MAX_MESSAGE_BREAKPOINTS);
}

function canBeMarked(message: Message | undefined): boolean {
  return message?.role === "user" || message?.content.at(-1)?.type === "compaction";
}

function userMessageBefore(messages: readonly Message[], end: number): number {
  let index = end - 1;
  while (index >= 0 && messages[index]?.role !== "user") index--;
  return index;
}
