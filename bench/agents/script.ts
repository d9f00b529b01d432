import type { JsonObject } from "halyard/core";

const TURNS = 20;
export const TASK = { description: "Work", prompt: "Work" };

/** What a reply leads to: an ordinary turn, the start of a child, the end of one, or the end of the run. */
export type Move = "turn" | "start" | "end" | "finish";

/** A parent makes ordinary calls and starts children by turns, and a child answers at once. Only it has a system prompt. */
export function moveFor(request: { readonly system?: unknown; readonly messages: readonly unknown[] }): Move {
  if (Array.isArray(request.system) && request.system.length > 0) return "end";
  const turn = request.messages.length >> 1;
  if (turn >= TURNS) return "finish";
  return turn % 2 === 0 ? "turn" : "start";
}

export const CALLS: Partial<Record<Move, { readonly name: string; readonly input: JsonObject }>> = {
  turn: { name: "noop", input: {} },
  start: { name: "Agent", input: TASK },
};
