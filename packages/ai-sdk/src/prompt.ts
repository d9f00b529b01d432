import type {
  ContentBlock,
  DocumentBlock,
  ImageBlock,
  Message,
  ProviderMetadata,
  ResultBlock,
  ToolResultBlock,
} from "@halyard/core";
import { isToolUse } from "@halyard/core";
import type { Dialect } from "./dialect.js";
import type { PromptMessage, PromptPart } from "./specification.js";

type Media = ImageBlock | DocumentBlock;

/** Gives the prompt messages for each message of a history. Each is converted once, however often it is sent. */
export function historyConverter(dialect: Dialect): (messages: readonly Message[]) => (readonly PromptMessage[])[] {
  const converted = new WeakMap<Message, readonly PromptMessage[]>();
  return (messages) =>
    messages.map((message, index) => {
      let prompt = converted.get(message);
      if (!prompt) {
        const all = message.role === "user" ? fromUser(messages, index, dialect) : [fromAssistant(message, dialect)];
        prompt = all.filter(({ content }) => content.length > 0);
        converted.set(message, prompt);
      }
      return prompt;
    });
}

function fromAssistant({ content }: Message, dialect: Dialect): PromptMessage {
  const parts = content.flatMap((block) => assistantPart(block, dialect) ?? []);
  // OpenAI refuses an item that is named by its id once compaction has dropped the reasoning that led to it.
  const hasLostIds = dialect.isResponsesApi && !parts.some(({ type }) => type === "reasoning");
  return { role: "assistant", content: hasLostIds ? parts.map(withoutItemId) : parts };
}

function assistantPart(block: ContentBlock, { provider, isAnthropic }: Dialect): PromptPart | undefined {
  switch (block.type) {
    case "text":
    case "tool_use": {
      const providerOptions = block.provider_data?.provider === provider ? block.provider_data.metadata : undefined;
      if (block.type === "text") return { type: "text", text: block.text, providerOptions };
      return { type: "tool-call", toolCallId: block.id, toolName: block.name, input: block.input, providerOptions };
    }
    case "thinking": {
      const { thinking: text, signature, provider_data: data } = block;
      if (data?.provider === provider) return { type: "reasoning", text, providerOptions: data.metadata };
      const isReadable = isAnthropic && signature;
      return isReadable ? { type: "reasoning", text, providerOptions: { anthropic: { signature } } } : undefined;
    }
    case "redacted_thinking":
      if (!isAnthropic) return undefined;
      return { type: "reasoning", text: "", providerOptions: { anthropic: { redactedData: block.data } } };
    case "compaction":
      return typeof block.content === "string" ? text(block.content) : undefined;
    default:
      // The work of Anthropic's server tools. The text that the model wrote from it stays.
      return undefined;
  }
}

function withoutItemId(part: PromptPart): PromptPart {
  const rest = Object.entries(part.providerOptions ?? {}).map(([key, { itemId: _, ...values }]) => [key, values]);
  return { ...part, providerOptions: Object.fromEntries(rest) as ProviderMetadata };
}

function fromUser(messages: readonly Message[], index: number, dialect: Dialect): PromptMessage[] {
  const calls = new Map<string, string>();
  for (let at = index - 1; messages[at]?.role === "assistant"; at--) {
    for (const call of messages[at]?.content.filter(isToolUse) ?? []) calls.set(call.id, call.name);
  }
  const results: PromptPart[] = [];
  const said: PromptPart[] = [];
  for (const block of messages[index]?.content ?? []) {
    if (block.type === "tool_result") {
      const { tool_use_id: toolCallId } = block;
      const toolName = calls.get(toolCallId) ?? "unknown";
      const { output, moved } = outputOf(block, dialect);
      results.push({ type: "tool-result", toolCallId, toolName, output });
      if (moved.length > 0) said.push(text(`Output of the ${toolName} call ${toolCallId}:`), ...moved);
    } else if (block.type === "text" || block.type === "image" || block.type === "document") {
      said.push(userPart(block, dialect));
    } else if (block.type === "compaction" && typeof block.content === "string") {
      said.push(text(block.content));
    }
  }
  return [
    { role: "tool", content: results },
    { role: "user", content: said },
  ];
}

/** Most providers write a result's files out as text, base64 and all. For those, the files follow the results. */
function outputOf({ content, is_error }: ToolResultBlock, dialect: Dialect): { output: object; moved: PromptPart[] } {
  const type = is_error ? "error-text" : "text";
  if (typeof content === "string") return { output: { type, value: content }, moved: [] };
  const parts = content.map((block) => userPart(block, dialect));
  const files = parts.filter((part) => part.type === "file");
  if (files.length > 0 && (dialect.isAnthropic || dialect.isResponsesApi)) {
    return { output: { type: "content", value: dialect.version === "v4" ? parts : parts.map(asV3Output) }, moved: [] };
  }
  const value = parts.map((part) => (part.type === "file" ? "[A file, attached below.]" : part.text)).join("\n");
  return { output: { type, value }, moved: files };
}

function asV3Output(part: PromptPart): PromptPart {
  if (part.type !== "file") return part;
  const kind = String(part.mediaType).startsWith("image/") ? "image" : "file";
  return part.data instanceof URL ? { type: `${kind}-url`, url: part.data.href } : { ...part, type: `${kind}-data` };
}

function userPart(block: ResultBlock, dialect: Dialect): PromptPart {
  if (block.type === "text") return text(block.text);
  return block.type === "tool_reference" ? text(`Tool: ${block.tool_name}`) : mediaPart(block, dialect);
}

function mediaPart(block: Media, { version, isAnthropic }: Dialect): PromptPart {
  const { source } = block;
  const title = block.type === "document" ? block.title : undefined;
  const file = (data: unknown, mediaType = block.type === "image" ? "image/*" : "application/pdf"): PromptPart => ({
    type: "file",
    mediaType,
    data,
    ...(block.type === "document" && { filename: title ?? "document.pdf" }),
  });
  switch (source.type) {
    case "text":
      return text(title ? `${title}\n\n${source.data}` : source.data);
    case "base64":
      return file(version === "v4" ? { type: "data", data: source.data } : source.data, source.media_type);
    case "url":
      return file(version === "v4" ? { type: "url", url: new URL(source.url) } : new URL(source.url));
    case "file":
      if (isAnthropic && version === "v4") return file({ type: "reference", reference: { anthropic: source.file_id } });
      return text(`[The ${block.type} ${source.file_id} is kept by Anthropic, and cannot be shown to this model.]`);
  }
}

function text(value: string): PromptPart {
  return { type: "text", text: value };
}
