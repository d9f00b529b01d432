import type {
  Effort,
  Message,
  ModelFacts,
  ModelRequest,
  ServerClearing,
  SystemSection,
  ToolDefinition,
} from "@halyard/core";
import { breakpointsOf, type CacheControl, NO_BREAKPOINTS } from "./breakpoints.js";
import { canonicalModel } from "./models.js";
import { nativeMessage } from "./native-message.js";
import { strictSchema } from "./strict-schema.js";

/** A Messages API request in parts, so that the large ones can be serialised once and reused. */
export interface WireRequest {
  /** Every parameter but `system`, `tools` and `messages`. */
  readonly params: Readonly<Record<string, unknown>>;
  readonly system: readonly SystemSection[];
  readonly tools: readonly ToolDefinition[];
  readonly messages: readonly Message[];
  /** The indexes of the messages that end in `cacheControl`. */
  readonly breakpoints: readonly number[];
  /** The index of the section that does too, and of the tool, or -1. */
  readonly markedSection: number;
  readonly markedTool: number;
  readonly cacheControl: CacheControl;
  readonly betas: readonly string[];
}

const EFFORT_ORDER: readonly Effort[] = ["low", "medium", "high", "xhigh", "max"];
const MIN_THINKING_BUDGET_TOKENS = 1024;
const DEFAULT_THINKING_BUDGET_TOKENS = 16_000;

/** Fits a request to what its model accepts, so that one set of options serves a fallback model too. */
export function toWireRequest(request: ModelRequest, facts: ModelFacts): WireRequest {
  const whole = wholeRequest(request, facts);
  return request.thread && facts.threads ? onThread(whole, request.thread) : whole;
}

/** Leaves out what the server holds. */
function onThread(whole: WireRequest, thread: NonNullable<ModelRequest["thread"]>): WireRequest {
  const betas = [...whole.betas, "message-threads-2026-08-12"];
  if (thread.type === "create") return { ...whole, betas, params: { ...whole.params, thread } };
  const firstNew = whole.messages.findLastIndex(({ role }) => role === "assistant") + 1;
  return {
    ...whole,
    betas,
    params: { ...whole.params, thread: { type: "continue", previous_message_id: thread.replyId } },
    system: [],
    tools: [],
    messages: whole.messages.slice(firstNew),
    breakpoints: whole.breakpoints.filter((index) => index >= firstNew).map((index) => index - firstNew),
  };
}

function wholeRequest(request: ModelRequest, facts: ModelFacts): WireRequest {
  const { model, system, tools, messages, resumptionToken } = request;
  const cacheControl: CacheControl =
    request.cacheTtl === "1h" ? { type: "ephemeral", ttl: "1h" } : { type: "ephemeral" };
  const { markedSection, markedTool, breakpoints } = facts.promptCaching ? breakpointsOf(request) : NO_BREAKPOINTS;
  const compaction = facts.signedCompaction ? request.compaction : undefined;
  const clearing = facts.contextEditing && !compaction ? request.serverClearing : undefined;
  const previousId = request.previousReplyId;
  const effort = effortFor(request, facts);
  const format = formatFor(request, facts);
  const isFast = request.speed === "fast" && facts.fastPriceFactor !== undefined;

  const params = {
    model,
    max_tokens: request.maxOutputTokens,
    stream: request.stream ?? true,
    thinking: thinkingFor(request, facts, effort),
    output_config: effort || format ? { effort, format } : undefined,
    speed: isFast ? "fast" : undefined,
    container: request.containerId,
    resumption: resumptionToken && { type: "enabled", token: resumptionToken },
    compaction: compaction && { type: "summarize", instructions: compaction.instructions },
    context_management: clearing && { edits: [clearingEdit(clearing)] },
    // The API compares a request only with one that had opted in, which the first does by naming none.
    diagnostics: facts.cacheDiagnostics
      ? { previous_message_id: previousId?.startsWith("msg_") ? previousId : null }
      : undefined,
  };
  const betas: string[] = [];
  if (isFast && canonicalModel(model) === "claude-opus-5") betas.push("fast-mode-2026-02-01");
  if (resumptionToken) betas.push("resumption-2026-10-08");
  if (compaction || messages[0]?.content[0]?.type === "compaction") betas.push("compact-2026-09-04");
  if (clearing) betas.push("context-management-2025-06-27");
  return { params, system, tools, messages, breakpoints, markedSection, markedTool, cacheControl, betas };
}

/** It always applies: when to clear has been decided here, so that the server does not clear anew on every turn. */
function clearingEdit({ keepCalls, exceptTools }: ServerClearing): object {
  return {
    type: "clear_tool_uses_20250919",
    trigger: { type: "tool_uses", value: 1 },
    keep: { type: "tool_uses", value: keepCalls },
    exclude_tools: exceptTools.length > 0 ? exceptTools : undefined,
  };
}

/** The `system` and `tools` parameters. */
export function promptParams({ system, tools, markedSection, markedTool, cacheControl }: WireRequest): object {
  const marked = (items: readonly object[], at: number): readonly object[] =>
    items[at] ? items.with(at, { ...items[at], cache_control: cacheControl }) : items;
  const blocks = system.map(({ text }) => ({ type: "text", text }));
  return {
    ...(blocks.length > 0 && { system: marked(blocks, markedSection) }),
    ...(tools.length > 0 && { tools: marked(tools, markedTool) }),
  };
}

/** The request as one ordinary object, for clients that serialise it themselves. */
export function plainParams(wire: WireRequest): Record<string, unknown> {
  const { params, messages, breakpoints, cacheControl } = wire;
  const marked: unknown[] = messages.map(nativeMessage);
  for (const index of breakpoints) {
    const { role, content } = messages[index] as Message;
    marked[index] = { role, content: [...content.slice(0, -1), { ...content.at(-1), cache_control: cacheControl }] };
  }
  return { ...promptParams(wire), messages: marked, ...params };
}

/** The highest level that the model has and that is not above the one asked for. */
function effortFor({ effort }: ModelRequest, { effortLevels }: ModelFacts): Effort | undefined {
  if (effort === undefined) return undefined;
  return EFFORT_ORDER.slice(0, EFFORT_ORDER.indexOf(effort) + 1).findLast((level) => effortLevels.includes(level));
}

function thinkingFor(request: ModelRequest, { thinkingModes }: ModelFacts, effort: Effort | undefined): unknown {
  const { thinking, maxOutputTokens, messages } = request;
  if (thinking === undefined) return undefined;
  if (thinking.type === "disabled") {
    const isAccepted = thinkingModes.includes("disabled") && effort !== "xhigh" && effort !== "max";
    return isAccepted ? thinking : undefined;
  }
  const { display } = thinking;
  const canBudget = thinkingModes.includes("enabled");
  if (thinkingModes.includes("adaptive") && !(canBudget && thinking.type === "enabled")) {
    return { type: "adaptive", display };
  }
  const wanted = thinking.type === "enabled" ? thinking.budgetTokens : DEFAULT_THINKING_BUDGET_TOKENS;
  const budget = Math.min(wanted, maxOutputTokens - 1);
  if (!canBudget || budget < MIN_THINKING_BUDGET_TOKENS || !openTurnStartsWithThinking(messages)) return undefined;
  return { type: "enabled", budget_tokens: budget, display };
}

/** A budgeted model refuses to go on with a tool turn that began without thinking, as after a model switch. */
function openTurnStartsWithThinking(messages: readonly Message[]): boolean {
  const turnStart = messages.findLastIndex(
    ({ role, content }) => role === "user" && content[0]?.type !== "tool_result",
  );
  const opening = messages[turnStart + 1];
  const type = opening && nativeMessage(opening).content[0]?.type;
  return type === undefined || type === "thinking" || type === "redacted_thinking";
}

function formatFor({ outputSchema, tools }: ModelRequest, facts: ModelFacts): unknown {
  // Server tools cite their sources, and citations cannot be combined with a format.
  if (!outputSchema || !facts.structuredOutput || tools.some((tool) => "type" in tool)) return undefined;
  const schema = strictSchema(outputSchema);
  return schema && { type: "json_schema", schema };
}
