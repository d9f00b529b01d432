import { type BlockDelta, type ContentBlock, copyJson, type ModelReply, type StreamEvent } from "@halyard/core";
import { countTokens } from "./block-facts.js";
import type { ScriptedBlock, ScriptedReply } from "./script.js";
import type { ThinkingBinding } from "./thinking-binding.js";

const PIECES_PER_BLOCK = 4;

/** A block as it is streamed: what it comes to, and the text that its deltas carry. */
export interface PlannedBlock {
  readonly block: ContentBlock;
  readonly streamed: string;
  readonly isCut: boolean;
}

export interface PlannedReply {
  readonly blocks: readonly PlannedBlock[];
  readonly stopReason: NonNullable<ModelReply["stop_reason"]>;
  readonly outputTokens: number;
}

export interface OutputLimit {
  readonly tokens: number;
  readonly stopReason: PlannedReply["stopReason"];
}

/** Fills in ids and signatures, and cuts the reply off where it runs into the limit. */
export function planReply(
  reply: ScriptedReply,
  limit: OutputLimit,
  binding: ThinkingBinding,
  idPrefix: string,
): PlannedReply {
  const blocks: PlannedBlock[] = [];
  let outputTokens = 0;
  for (const [index, scripted] of reply.content.entries()) {
    const whole = streamedText(scripted);
    const tokens = countTokens(whole) + 1;
    const room = limit.tokens - outputTokens;
    const isLastOfTruncated = reply.stopReason === "max_tokens" && index === reply.content.length - 1;
    const share = tokens > room ? room / tokens : isLastOfTruncated && scripted.type === "tool_use" ? 0.75 : 1;
    const streamed = whole.slice(0, Math.floor(whole.length * share)).toWellFormed();
    const block = filledIn(scripted, streamed, binding, `${idPrefix}_${index}`);
    binding.add("assistant", copyJson(block));
    blocks.push({ block, streamed, isCut: share < 1 });
    if (tokens > room) return { blocks, stopReason: limit.stopReason, outputTokens: limit.tokens };
    outputTokens += tokens;
  }
  const hasCalls = blocks.some(({ block }) => block.type === "tool_use");
  return { blocks, stopReason: reply.stopReason ?? (hasCalls ? "tool_use" : "end_turn"), outputTokens };
}

function streamedText(block: ScriptedBlock): string {
  if (block.type === "text") return block.text;
  if (block.type === "thinking") return block.thinking;
  if (block.type === "compaction" && typeof block.content === "string") return block.content;
  if (block.type !== "tool_use") return "";
  return "rawInput" in block ? block.rawInput : JSON.stringify(block.input);
}

function filledIn(block: ScriptedBlock, streamed: string, binding: ThinkingBinding, id: string): ContentBlock {
  if (block.type === "text") return { ...block, text: streamed };
  if (block.type === "thinking")
    return { type: "thinking", thinking: streamed, signature: block.signature ?? binding.sign(streamed) };
  if (block.type !== "tool_use") return block;
  return "rawInput" in block ? { type: "tool_use", id: block.id ?? id, name: block.name, input: {} } : { id, ...block };
}

export function* blockEvents({ block, streamed, isCut }: PlannedBlock, index: number): Iterable<StreamEvent> {
  const deltas = (make: (piece: string) => BlockDelta): StreamEvent[] =>
    pieces(streamed).map((piece) => ({ type: "content_block_delta", index, delta: make(piece) }));
  const start = (content_block: ContentBlock): StreamEvent => ({ type: "content_block_start", index, content_block });

  if (block.type === "text") {
    yield start({ ...block, text: "" });
    yield* deltas((text) => ({ type: "text_delta", text }));
  } else if (block.type === "thinking") {
    yield start({ ...block, thinking: "", signature: "" });
    yield* deltas((thinking) => ({ type: "thinking_delta", thinking }));
    if (!isCut)
      yield { type: "content_block_delta", index, delta: { type: "signature_delta", signature: block.signature } };
  } else if (block.type === "tool_use") {
    yield start({ ...block, input: {} });
    yield* deltas((partial_json) => ({ type: "input_json_delta", partial_json }));
  } else if (block.type === "compaction") {
    yield start({ ...block, content: null });
    yield { type: "content_block_delta", index, delta: { type: "compaction_delta", content: streamed || null } };
  } else {
    yield start(block);
  }
  if (!isCut || block.type === "text") yield { type: "content_block_stop", index };
}

function pieces(text: string): string[] {
  const size = Math.max(8, Math.ceil(text.length / PIECES_PER_BLOCK));
  const all: string[] = [];
  for (let start = 0; start < text.length; ) {
    const end = start + size + ((text.codePointAt(start + size - 1) ?? 0) > 0xffff ? 1 : 0);
    all.push(text.slice(start, end));
    start = end;
  }
  return all;
}
