import type { Message, ModelRequest } from "@halyard/core";

export interface CacheControl {
  readonly type: "ephemeral";
  readonly ttl?: "1h";
}

/** The API looks this many blocks back from a breakpoint for an earlier request's entry. */
const LOOK_BACK_BLOCKS = 20;

/** The system section that ends the part that every session of the agent shares, or else the last. */
export function systemBreakpoint({ system }: ModelRequest): number {
  const lastStatic = system.findLastIndex((section) => section.isStatic);
  return lastStatic < 0 ? system.length - 1 : lastStatic;
}

/** The messages whose last block gets a breakpoint, in order. They are users' messages, so never thinking. */
export function messageBreakpoints({ messages }: ModelRequest): number[] {
  const last = userMessageBefore(messages, messages.length);
  if (last < 0) return [];
  // Where the previous request ended. After a wide turn, the last breakpoint cannot see back to it.
  const previous = userMessageBefore(messages, last);
  const blocksSince = messages.slice(previous + 1, last + 1).reduce((sum, { content }) => sum + content.length, 0);
  return previous >= 0 && blocksSince >= LOOK_BACK_BLOCKS ? [previous, last] : [last];
}

function userMessageBefore(messages: readonly Message[], end: number): number {
  let index = end - 1;
  while (index >= 0 && messages[index]?.role !== "user") index--;
  return index;
}
