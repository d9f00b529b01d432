import { isBlankText, isRecord, isServerCall, isThinking, type ModelFacts } from "@halyard/core";
import { checkMedia } from "./media-rules.js";
import { blocksOf, ensure, type Marked, type WireBlock, type WireBody, type WireMessage } from "./wire.js";

const MAX_DEFERRED_TOOLS = 10_000;

/** Throws `InvalidRequest` for what the Messages API answers with a 400, short of thinking and size. */
export function checkRequest(body: WireBody, facts: ModelFacts): void {
  checkParameters(body, facts);
  checkTools(body, facts);
  checkBreakpoints(body);
  for (const block of blocksOf(body.system)) checkBlock(block, "system", body);
  for (const [index, message] of body.messages.entries()) {
    const blocks = blocksOf(message.content);
    ensure(
      blocks.length > 0 || (message.role === "assistant" && index === body.messages.length - 1),
      `messages.${index}: all messages must have non-empty content except for the optional final assistant message`,
    );
    for (const [at, block] of blocks.entries()) checkBlock(block, `messages.${index}.content.${at}`, body);
  }
  checkMedia(body, facts);
  checkPairing(body.messages);
  if (!body.compaction) checkEnding(body);
}

function checkParameters(body: WireBody, facts: ModelFacts): void {
  const { model, max_tokens: maxTokens, thinking, output_config: output } = body;
  ensure(Array.isArray(body.messages) && body.messages.length > 0, "messages: at least one message is required");
  ensure(Number.isInteger(maxTokens) && maxTokens >= 0, "max_tokens: Input should be a valid integer");
  ensure(
    maxTokens <= facts.maxOutputTokens,
    `max_tokens: ${maxTokens} > ${facts.maxOutputTokens}, which is the maximum allowed number of output tokens for ${model}`,
  );
  for (const name of ["temperature", "top_p", "top_k"])
    ensure(body[name] === undefined, `${name}: Extra inputs are not permitted`);
  ensure(
    !thinking || facts.thinkingModes.some((mode) => mode === thinking.type),
    `"thinking.type.${thinking?.type}" is not supported for this model`,
  );
  const budget = thinking?.budget_tokens ?? 0;
  ensure(
    thinking?.type !== "enabled" || (budget >= 1024 && budget < maxTokens),
    "thinking.budget_tokens: must be at least 1024 and less than `max_tokens`",
  );
  ensure(
    !output?.effort || facts.effortLevels.some((level) => level === output.effort),
    `output_config.effort: "${output?.effort}" is not supported for this model`,
  );
  const isForced = body.tool_choice?.type === "tool" || body.tool_choice?.type === "any";
  ensure(
    !isForced || facts.thinkingModes.includes("disabled") || !facts.bindsThinking,
    'tool_choice: type "tool" and "any" are not supported for this model.',
  );
}

function checkTools({ tools = [] }: WireBody, facts: ModelFacts): void {
  ensure(new Set(tools.map(({ name }) => name)).size === tools.length, "tools: Tool names must be unique.");
  ensure(tools.length === 0 || tools.some((tool) => !tool.defer_loading), "tools: At least one tool must stay loaded");
  ensure(tools.filter((tool) => tool.defer_loading).length <= MAX_DEFERRED_TOOLS, "tools: Too many deferred tools");
  for (const [index, { name, type, input_schema: schema, defer_loading, cache_control }] of tools.entries()) {
    const place = `tools.${index}`;
    ensure(
      /^[\w-]+$/.test(name) && name.length <= facts.maxToolNameLength,
      `${place}.name: String should match pattern`,
    );
    ensure(!defer_loading || facts.toolReferences, `${place}.defer_loading: Extra inputs are not permitted`);
    ensure(!(defer_loading && cache_control), `${place}: A deferred tool cannot have cache_control`);
    if (type !== undefined && type !== "custom") continue;
    ensure(schema?.type === "object", `${place}.input_schema.type: Input should be 'object'`);
    ensure(
      !schema.oneOf && !schema.allOf && !schema.anyOf,
      `${place}.input_schema: input_schema does not support oneOf, allOf, or anyOf at the top level`,
    );
    ensure(
      Object.keys(isRecord(schema.properties) ? schema.properties : {}).every((key) => /^[\w.-]{1,64}$/.test(key)),
      `${place}.input_schema.properties: Property keys should match pattern '^[a-zA-Z0-9_.-]{1,64}$'`,
    );
  }
}

function checkBreakpoints(body: WireBody): void {
  const blocks = body.messages.flatMap(({ content }) => blocksOf(content));
  const all: readonly Marked[] = [...(body.tools ?? []), ...blocksOf(body.system), ...blocks, body];
  const lifetimes = all.flatMap(({ cache_control: control }) => (control ? (control.ttl ?? "5m") : []));
  ensure(lifetimes.length <= 4, `A maximum of 4 blocks with cache_control may be provided. Found ${lifetimes.length}.`);
  ensure(!/5m.*1h/.test(lifetimes.join()), "A cache_control block with ttl 1h must not come after one with ttl 5m");
}

function checkBlock(block: WireBlock, place: string, body: WireBody): void {
  ensure(!isBlankText(block), `${place}: text content blocks must contain non-whitespace text`);
  ensure(!(isThinking(block) && block.cache_control), `${place}.cache_control: Extra inputs are not permitted`);
  if (block.type === "tool_use") {
    ensure(/^[\w-]+$/.test(block.id), `${place}.tool_use.id: String should match pattern '^[a-zA-Z0-9_-]+$'`);
    ensure(isRecord(block.input), `${place}.tool_use.input: Input should be a valid dictionary`);
  } else if (block.type === "tool_reference") {
    const isKnown = body.tools?.some(({ name }) => name === block.tool_name);
    ensure(isKnown, `Tool reference '${block.tool_name}' not found in available tools`);
  } else if (block.type === "tool_result") {
    checkResult(block, place, body);
  }
}

function checkResult(result: WireBlock & { type: "tool_result" }, place: string, body: WireBody): void {
  const parts = result.content === "" ? [] : blocksOf(result.content);
  for (const [at, part] of parts.entries()) checkBlock(part, `${place}.content.${at}`, body);
  const references = parts.filter(({ type }) => type === "tool_reference").length;
  ensure(
    references === 0 || references === parts.length,
    `${place}: Tool definitions/code execution functions cannot be mixed with other content`,
  );
  if (!result.is_error) return;
  ensure(parts.length > 0, `${place}.tool_result: content cannot be empty if \`is_error\` is true`);
  ensure(
    parts.every(({ type }) => type === "text"),
    `${place}: all content must be type \`text\` if \`is_error\` is true`,
  );
}

function checkPairing(messages: readonly WireMessage[]): void {
  const usedIds = new Set<string>();
  const openServerCalls = new Map<unknown, unknown>();
  const open = new Set<string>();
  const ensureAnswered = (index: number): void =>
    ensure(
      open.size === 0,
      `messages.${index}: \`tool_use\` ids were found without \`tool_result\` blocks immediately after: ${[...open]}`,
    );

  for (const [index, { role, content }] of messages.entries()) {
    if (role === "assistant") ensureAnswered(index);
    for (const block of blocksOf(content)) {
      if (block.type === "tool_result") {
        const id = block.tool_use_id;
        ensure(open.delete(id), `messages.${index}: unexpected \`tool_use_id\` found in \`tool_result\` blocks: ${id}`);
      } else if (role !== "assistant") {
        ensureAnswered(index);
        const [name] = openServerCalls.values();
        ensure(
          !name,
          `messages.${index}: \`${name}\` tool use was found without a corresponding ${name}_tool_result block`,
        );
      } else if (block.type === "tool_use") {
        ensure(!usedIds.has(block.id), `messages.${index}: \`tool_use\` ids must be unique`);
        usedIds.add(block.id);
        open.add(block.id);
      } else if (isServerCall(block)) {
        openServerCalls.set(block.id, block.name);
      } else {
        ensure(block.type !== "document", `messages.${index}: document blocks are not allowed in assistant messages`);
        if ("tool_use_id" in block) openServerCalls.delete(block.tool_use_id);
      }
    }
    if (role !== "assistant") ensureAnswered(index);
  }
  ensureAnswered(messages.length - 1);
}

function checkEnding({ messages, thinking, resumption }: WireBody): void {
  const last = messages.at(-1) as WireMessage;
  const isServerWork = (block: WireBlock): boolean =>
    isServerCall(block) || /_tool_result$|^compaction$/.test(block.type);
  ensure(
    last.role !== "assistant" || resumption || blocksOf(last.content).some(isServerWork),
    "This model does not support assistant message prefill. The conversation must end with a user message.",
  );
  if (thinking?.type !== "enabled") return;
  const turnStart = messages.findLastIndex(
    ({ role, content }) => role === "user" && blocksOf(content)[0]?.type !== "tool_result",
  );
  const [first] = blocksOf(messages[turnStart + 1]?.content);
  ensure(
    !first || isThinking(first),
    `messages.${turnStart + 1}.content.0.type: Expected \`thinking\` or \`redacted_thinking\`, but found \`${first?.type}\``,
  );
}
