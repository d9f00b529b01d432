import type { ContentBlock, ContextUsage, Extension, RunScope } from "@halyard/core";
import {
  currentRequest,
  estimateContentTokens,
  estimatePromptTokens,
  estimateRequestTokens,
  measureContext,
  on,
  renderPrompt,
} from "@halyard/core";
import { limitsFor } from "./limits.js";
import type { CompactionOptions } from "./options.js";

/** Answers `session.contextUsage()`. Give it what `compaction` was given, or `false` if there is none. */
export function contextMeter(options: CompactionOptions | false = {}): Extension {
  return { name: "context-meter", handlers: [on(measureContext, (run) => measure(options, run))] };
}

async function measure(options: CompactionOptions | false, run: RunScope): Promise<ContextUsage> {
  // Measuring is a rehearsal, so a session that has not begun can be shown as it would.
  if (!run.view.prompt) await run.append(...(await renderPrompt(run)));
  const request = currentRequest(run);
  const { windowTokens, triggerTokens } = limitsFor(request.model, options || {}, run);
  const totalTokens = estimateRequestTokens(request, run.view);
  const estimates = {
    system: estimatePromptTokens({ system: request.system, tools: [] }),
    tools: estimatePromptTokens({ system: [], tools: request.tools }),
    messages: 0,
    reminders: 0,
    thinking: 0,
    toolCalls: 0,
    toolResults: 0,
    media: 0,
  };
  for (const { content } of request.messages) {
    for (const block of content) {
      const parts = block.type === "tool_result" && typeof block.content !== "string" ? block.content : [block];
      for (const part of parts) estimates[kindOf(part, block)] += estimateContentTokens([part]);
    }
  }
  estimates.toolResults = Math.max(0, estimates.toolResults - (request.serverClearing?.clearedTokens ?? 0));
  return {
    totalTokens,
    contextWindow: windowTokens,
    triggerTokens: options ? triggerTokens : undefined,
    breakdown: shares(estimates, totalTokens),
  };
}

function kindOf(
  part: ContentBlock,
  { type }: ContentBlock,
): "messages" | "reminders" | "thinking" | "toolCalls" | "toolResults" | "media" {
  if (part.type === "image" || part.type === "document") return "media";
  if (type.endsWith("tool_result")) return "toolResults";
  if (type.endsWith("tool_use")) return "toolCalls";
  if (type.endsWith("thinking")) return "thinking";
  return part.type === "text" && part.text.startsWith("<system-reminder>") ? "reminders" : "messages";
}

/** The estimates, scaled to whole numbers that add up to the total. */
function shares(estimates: Readonly<Record<string, number>>, total: number): Record<string, number> {
  const scale = total / (Object.values(estimates).reduce((sum, tokens) => sum + tokens, 0) || 1);
  let running = 0;
  return Object.fromEntries(
    Object.entries(estimates).map(([kind, tokens]) => {
      const before = Math.round(running * scale);
      running += tokens;
      return [kind, Math.round(running * scale) - before];
    }),
  );
}
