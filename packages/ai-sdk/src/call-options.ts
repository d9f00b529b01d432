import { toWireRequest } from "@halyard/anthropic";
import type { JsonObject, ModelFacts, ModelRequest, ProviderMetadata, ToolDefinition } from "@halyard/core";
import { ModelError } from "@halyard/core";
import { type Dialect, mergeMetadata } from "./dialect.js";
import type { FunctionTool, PromptMessage } from "./specification.js";

export interface CallSettings {
  readonly prompt: readonly PromptMessage[];
  readonly tools: readonly FunctionTool[];
  readonly reasoning?: string | undefined;
  readonly providerOptions: ProviderMetadata;
}

type History = readonly (readonly PromptMessage[])[];

/** What a request is in the provider's terms. `history` has the prompt messages for each of its messages. */
export function callSettings(
  request: ModelRequest,
  history: History,
  facts: ModelFacts,
  dialect: Dialect,
): CallSettings {
  const tools = request.tools.map(functionTool);
  if (dialect.isAnthropic) return forAnthropic(request, history, tools, facts);

  // One message, since many chat templates take no more.
  const system = request.system.map(({ text }) => text).join("\n\n");
  const prompt: PromptMessage[] = system ? [{ role: "system", content: system }] : [];
  for (const own of history) for (const message of own) prompt.push(message);
  const reasoning = reasoningFor(request, facts);
  const openai = {
    // The log holds the conversation. Stored by the provider, it would be sent as ids, which expire.
    store: dialect.isResponsesApi ? false : undefined,
    reasoningEffort: dialect.version === "v3" ? reasoning : undefined,
    // Strict mode refuses any schema with an optional member, and the answer is validated here anyway.
    strictJsonSchema: false,
  };
  return {
    prompt,
    tools,
    reasoning,
    providerOptions: dialect.isOpenAi ? { openai } : {},
  };
}

function functionTool(tool: ToolDefinition): FunctionTool {
  if ("type" in tool) {
    const message = `${tool.name} is run by Anthropic's servers, so it cannot be used through fromAiSdk.`;
    throw new ModelError({ kind: "invalid_request", message });
  }
  return { type: "function", name: tool.name, description: tool.description, inputSchema: tool.input_schema };
}

/** Models refuse a level that they lack, so those beyond the common three are asked only where they are known. */
function reasoningFor({ thinking, effort }: ModelRequest, facts: ModelFacts): string | undefined {
  if (thinking?.type === "disabled") return facts.thinkingModes.includes("disabled") ? "none" : undefined;
  if (effort !== "xhigh" && effort !== "max") return effort ?? (thinking && "medium");
  return ([effort, "xhigh"] as const).find((level) => facts.effortLevels.includes(level)) ?? "high";
}

/** The breakpoints, thinking and effort that the built-in client would send. */
function forAnthropic(request: ModelRequest, history: History, tools: FunctionTool[], facts: ModelFacts): CallSettings {
  const { params, system, breakpoints, markedSection, markedTool, cacheControl } = toWireRequest(request, facts);
  const { thinking, output_config, speed } = params as AnthropicParams;
  const mark = { anthropic: { cacheControl: { ...cacheControl } } };
  const marked = <Item extends Pick<PromptMessage, "providerOptions">>(items: readonly Item[], at: number): Item[] =>
    items.map((item, index) => (index === at ? { ...item, providerOptions: mark } : item));

  const sections = system.map(({ text }): PromptMessage => ({ role: "system", content: text }));
  const messages = history.flatMap((own, index) => (breakpoints.includes(index) ? marked(own, own.length - 1) : own));
  const anthropic = {
    thinking: thinking && { type: thinking.type, display: thinking.display, budgetTokens: thinking.budget_tokens },
    effort: output_config?.effort,
    speed,
  };
  return {
    prompt: [...marked(sections, markedSection), ...messages],
    tools: marked(tools, markedTool),
    providerOptions: mergeMetadata({ anthropic }),
  };
}

type AnthropicParams = {
  readonly thinking?: JsonObject;
  readonly output_config?: { readonly effort?: string };
  readonly speed?: string;
};

/** Anthropic's provider adds the thinking budget to the limit, where the limit is meant to include it. */
export function outputLimit({ maxOutputTokens }: ModelRequest, { anthropic }: ProviderMetadata): number {
  const { type, budgetTokens } = (anthropic?.thinking ?? {}) as JsonObject;
  return type === "enabled" && typeof budgetTokens === "number"
    ? Math.max(1, maxOutputTokens - budgetTokens)
    : maxOutputTokens;
}
