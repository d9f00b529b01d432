import {
  AgentError,
  type Awaitable,
  isRecord,
  type Json,
  type JsonSchema,
  type Message,
  type ResultBlock,
} from "@halyard/core";
import { checkTool, type Schema, type Tool, type ToolContext, toolResult } from "@halyard/tools";
import type { Dialect } from "./dialect.js";
import { historyConverter } from "./prompt.js";

/** What the AI SDK's `tool()` and `dynamicTool()` return. */
export interface AiSdkTool {
  readonly inputSchema: unknown;
}

interface Members extends AiSdkTool {
  readonly type?: string;
  readonly description?: string | ((options: { context: unknown }) => string);
  readonly deferLoading?: boolean;
  readonly needsApproval?: boolean | ((input: unknown, options: object) => Awaitable<boolean>);
  execute?(input: unknown, options: object): unknown;
  toModelOutput?(options: object): Awaitable<{ type: string; value?: unknown; reason?: string }>;
}

/** What `jsonSchema()` and `zodSchema()` return. */
interface WrappedSchema {
  readonly jsonSchema: Awaitable<JsonSchema>;
  validate?(value: unknown): Awaitable<{ success: boolean; value?: unknown; error?: Error }>;
}

const WRAPPED = Symbol.for("vercel.ai.schema");
/** The `messages` that a tool is given have the shape of this version's prompt, and nothing of any provider's. */
const NO_PROVIDER: Dialect = {
  provider: "",
  version: "v3",
  isAnthropic: false,
  isOpenAi: false,
  isResponsesApi: false,
};

/** Turns an AI SDK tool set into tools. Each is named by its key. */
export function fromAiSdkTools(tools: Readonly<Record<string, AiSdkTool>>): Tool[] {
  if (!isRecord(tools) || typeof tools.execute === "function") {
    throw new AgentError("invalid_tool", "fromAiSdkTools takes tools by name, as in fromAiSdkTools({ weather }).");
  }
  const convert = historyConverter(NO_PROVIDER);
  return Object.entries(tools).map(([name, tool]) => adapted(name, tool, (messages) => convert(messages).flat()));
}

function adapted(name: string, source: Members, convert: (messages: readonly Message[]) => unknown[]): Tool {
  if (source?.type === "provider" || typeof source?.execute !== "function") {
    const problem = source?.type === "provider" ? "a provider's own tool cannot be used" : "it has no `execute`";
    throw new AgentError("invalid_tool", `Tool ${JSON.stringify(name)}: ${problem}.`);
  }
  const { description = "", needsApproval } = source;
  const optionsFor = ({ toolUseId, signal, context, run }: ToolContext): object => ({
    toolCallId: toolUseId,
    abortSignal: signal,
    context,
    experimental_context: context,
    get messages() {
      const { messages } = run.view;
      return convert(messages.at(-1)?.role === "assistant" ? messages.slice(0, -1) : messages);
    },
  });
  // `needsApproval` may be asynchronous, so the check that can wait keeps its answer for the flag, which cannot.
  const waived = new WeakSet<ToolContext>();

  const tool: Tool = {
    name,
    description: typeof description === "function" ? ({ context }) => description({ context }) : description,
    inputSchema: schemaOf(source.inputSchema),
    shouldDefer: source.deferLoading ?? false,
    ...(needsApproval && {
      async checkPermissions(input, context) {
        waived.delete(context);
        if (needsApproval !== true && !(await needsApproval(input, optionsFor(context)))) waived.add(context);
        return undefined;
      },
      requiresUserApproval: (_input, context) => !waived.has(context),
    }),
    async call(input, context) {
      const output = await lastOf(source.execute?.(input, optionsFor(context)), context);
      const forModel = await source.toModelOutput?.({ toolCallId: context.toolUseId, input, output });
      if (!forModel) return output;
      const { type, value, reason } = forModel;
      if (type === "content") return (value as Record<string, unknown>[]).flatMap(blockOf);
      return toolResult({ content: value ?? reason, isError: type !== "text" && type !== "json" });
    },
  };
  checkTool(tool);
  return tool;
}

function schemaOf(given: unknown): Schema {
  if (typeof given === "function" && !("~standard" in given)) return schemaOf(given());
  if (!isRecord(given) || !(WRAPPED in given))
    return (given as Schema | undefined) ?? { type: "object", properties: {} };
  const schema = given as unknown as WrappedSchema;
  const validate = async (input: unknown): Promise<object> => {
    const { success, value, error } = (await schema.validate?.(input)) ?? {};
    return success ? { value } : { issues: [{ message: error?.message ?? "It is not valid." }] };
  };
  // Without `validate`, input is checked against the JSON Schema.
  return { "~standard": { jsonSchema: { input: () => schema.jsonSchema }, ...(schema.validate && { validate }) } };
}

/** A tool that streams yields preliminary results, and then its result. */
async function lastOf(returned: unknown, { progress }: ToolContext): Promise<unknown> {
  if (!isRecord(returned) || !(Symbol.asyncIterator in returned)) return returned;
  let last: unknown;
  for await (last of returned as AsyncIterable<unknown>) progress((last ?? null) as Json);
  return last;
}

function blockOf(part: Record<string, unknown>): ResultBlock[] {
  if (part.type === "text") return [{ type: "text", text: String(part.text) }];
  const { data, url, text } = isRecord(part.data) ? part.data : part;
  if (typeof text === "string") return [{ type: "text", text }];
  const mediaType = typeof part.mediaType === "string" ? part.mediaType : "";
  const type = mediaType.startsWith("image") || String(part.type).startsWith("image") ? "image" : "document";
  if (url instanceof URL || typeof url === "string") return [{ type, source: { type: "url", url: String(url) } }];
  const bytes =
    typeof data === "string" ? Buffer.from(data, "base64") : data instanceof Uint8Array && Buffer.from(data);
  if (bytes && mediaType.startsWith("text/")) return [{ type: "text", text: bytes.toString() }];
  if (bytes && (type === "image" || mediaType === "application/pdf")) {
    return [{ type, source: { type: "base64", media_type: mediaType, data: bytes.toString("base64") } }];
  }
  return [{ type: "text", text: `[Output of type ${mediaType || String(part.type)} cannot be shown.]` }];
}
