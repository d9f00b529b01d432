import type { Compacted, EntryDraft, Message, ServerClearing, ToolResultBlock, View, ViewEdit } from "@halyard/core";
import { isServerCall, isToolUse, reminder } from "@halyard/core";
import { handleFor } from "@halyard/tools";
import { toGetBack } from "./archive.js";
import { blocksIn, changingBlocks } from "./blocks.js";
import type { Draft } from "./draft.js";

/** What the server clears is still uploaded with every request, so it is not left to pile up. */
const MAX_CLEARED_TOKENS = 500_000;

export function clearedResult(result: ToolResultBlock): ToolResultBlock {
  return { ...result, content: `[Cleared. ${toGetBack(handleFor(result.tool_use_id))}]` };
}

function clearedIds(
  messages: readonly Message[],
  { keepCalls, exceptTools }: Omit<ServerClearing, "clearedTokens">,
): Set<string> {
  const calls = blocksIn(messages).filter(isToolUse);
  const old = calls.slice(0, Math.max(0, calls.length - keepCalls));
  return new Set(old.flatMap(({ id, name }) => (exceptTools.includes(name) ? [] : id)));
}

/** The edits that do to history what the server has been doing to each request. */
export function serverClearedAsEdits({ messages, transcript: { serverClearing } }: View): ViewEdit[] {
  if (!serverClearing) return [];
  const ids = clearedIds(messages, serverClearing);
  const edits = changingBlocks(messages, [0, messages.length], (block) =>
    block.type === "tool_result" && ids.has(block.tool_use_id) ? clearedResult(block) : undefined,
  );
  return [{ type: "server_clearing", clearing: null }, ...edits];
}

/**
 * Hands a draft that has only cleared results to the server, under which all thinking stays valid. The server
 * goes by tool name, so this works only if no tool has both results to clear and results to keep.
 */
export async function commitOnServer(draft: Draft, trigger: string): Promise<EntryDraft[] | undefined> {
  const { view, deps } = draft.run;
  const { messages } = view;
  const blocks = blocksIn(messages);
  if (!deps.modelFacts(draft.request.model).contextEditing || blocks.some(isServerCall)) return undefined;

  const names = new Map(blocks.filter(isToolUse).map(({ id, name }) => [id, name]));
  const results = blocksIn(messages.slice(0, draft.tailStart)).filter((block) => block.type === "tool_result");
  const toKeep = results.filter((result) => !draft.isClearable(result));
  const exceptTools = [...new Set(toKeep.flatMap(({ tool_use_id: id }) => names.get(id) ?? []))];
  const keepCalls = names.size - results.length;
  const ids = clearedIds(messages, { keepCalls, exceptTools });
  const untouched = new Set(blocksIn(draft.messages));
  if (results.some((result) => !untouched.has(result) && !ids.has(result.tool_use_id))) return undefined;

  const tokensAfter = draft.tokensWith(draft.messages);
  const clearedTokens = draft.tokensWith(messages) - tokensAfter;
  if (clearedTokens > MAX_CLEARED_TOKENS) return undefined;
  const before = new Set(blocksIn(draft.original));
  for (const result of results) if (ids.has(result.tool_use_id) && before.has(result)) draft.keep(result);
  await draft.archive.store();
  const entry: Compacted = {
    type: "compacted",
    level: "micro_compact",
    trigger,
    edits: [{ type: "server_clearing", clearing: { keepCalls, exceptTools, clearedTokens } }],
    tokensBefore: draft.tokensBefore,
    tokensAfter,
    tailMessages: draft.tailLength,
  };
  return [
    entry,
    reminder(`Old results were cleared. ReadResult has each under the handle "${handleFor("<the call's id>")}".`),
  ];
}
