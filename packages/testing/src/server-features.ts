import { isToolUse, type JsonObject, type ModelFacts, textOf } from "@halyard/core";
import type { BlockReader } from "./block-facts.js";
import type { ScriptedReply } from "./script.js";
import type { ThinkingBinding } from "./thinking-binding.js";
import { blocksOf, ensure, type WireBlock, type WireBody } from "./wire.js";

const COMPACTION_BETA = "compact-2026-09-04";
const EDITING_BETA = "context-management-2025-06-27";

/** `betas` is left out where the transport does not tell them. */
export function checkServerFeatures(body: WireBody, facts: ModelFacts, betas: readonly string[] | undefined): void {
  const has = (beta: string): boolean => betas?.includes(beta) ?? true;
  const canCompact = facts.signedCompaction && has(COMPACTION_BETA);
  const canEdit = facts.contextEditing && has(EDITING_BETA);
  ensure(!body.context_management || canEdit, "context_management: Extra inputs are not permitted");
  ensure(!body.compaction || canCompact, "compaction: Extra inputs are not permitted");
  const isForced = body.tool_choice?.type === "tool" || body.tool_choice?.type === "any";
  ensure(
    !body.compaction || !(body.context_management || body.output_config?.format || body.stop_sequences || isForced),
    "compaction: cannot be combined with context_management, stop sequences, an output format or a forced tool choice",
  );
  for (const [index, { role, content }] of body.messages.entries()) {
    const at = blocksOf(content).findIndex((block) => block.type === "compaction" && block.signature);
    if (at < 0) continue;
    ensure(canCompact, `messages.${index}.content.${at}: compaction blocks are not supported for this request`);
    ensure(
      index + at === 0 && role === "assistant",
      "A signed compaction block must come first, in an assistant message",
    );
  }
}

/** The request as the model sees it after `clear_tool_uses`, which the server works out anew for every request. */
export function withResultsCleared(
  body: WireBody,
  reader: BlockReader,
  inputTokens: () => number,
): { seen: WireBody; report?: JsonObject } {
  const edit = body.context_management?.edits.find(({ type }) => type === "clear_tool_uses_20250919");
  if (!edit) return { seen: body };
  const { trigger = { type: "input_tokens", value: 100_000 }, keep = { value: 3 }, exclude_tools: excluded } = edit;
  const calls = body.messages.flatMap(({ content }) => blocksOf(content).filter(isToolUse));
  const old = calls.slice(0, Math.max(0, calls.length - keep.value));
  const ids = new Set(old.flatMap(({ id, name }) => (excluded?.includes(name) ? [] : id)));

  let freed = 0;
  const cleared = (block: WireBlock): WireBlock => {
    if (block.type !== "tool_result" || !ids.has(block.tool_use_id)) return block;
    const placeholder = { ...block, content: "[cleared]" };
    freed += reader.factsOf(block).tokens - reader.factsOf(placeholder).tokens;
    return placeholder;
  };
  const messages = body.messages.map(({ role, content }) => ({ role, content: blocksOf(content).map(cleared) }));
  const isTriggered = (trigger.type === "tool_uses" ? calls.length : inputTokens()) > trigger.value;
  if (!isTriggered || ids.size === 0 || freed < (edit.clear_at_least?.value ?? -Infinity)) return { seen: body };
  const applied = { type: edit.type, cleared_tool_uses: ids.size, cleared_input_tokens: freed };
  return { seen: { ...body, messages }, report: { applied_edits: [applied] } };
}

/** A step's text as the one block that answers a compaction request. Without text, no summary was produced. */
export function asCompaction(step: ScriptedReply, binding: ThinkingBinding): ScriptedReply {
  const text = textOf(step.content.filter((block) => block.type === "text"));
  const isWritten = /\S/.test(text) && step.stopReason === undefined;
  const summary = isWritten ? { content: text, signature: binding.signSummary(text) } : { content: null };
  return {
    ...step,
    content: [{ type: "compaction", encrypted_content: null, ...summary }],
    stopReason: step.stopReason ?? "compaction",
  };
}
