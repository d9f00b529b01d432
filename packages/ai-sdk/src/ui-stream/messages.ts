import type { AgentEvent, ContentBlock } from "@halyard/core";
import type { ChatMessage, ChatPart, ToolPart, UIChunk } from "./protocol.js";
import { RunMessage } from "./run-message.js";

/** A log as `useChat`'s `messages`: what the browser would hold had it watched every run. The events must end. */
export async function toUIMessages(events: AsyncIterable<AgentEvent> | Iterable<AgentEvent>): Promise<ChatMessage[]> {
  const messages: ChatMessage[] = [];
  let run: RunMessage | undefined;
  let promptId = "";
  for await (const event of events) {
    if (!("seq" in event)) continue;
    if (event.type === "run_started") {
      const message: ChatMessage = { id: event.runId, role: "assistant", parts: [] };
      messages.push(message);
      promptId = event.requestId ?? `${event.runId}:prompt`;
      run = new RunMessage(event, builderOf(message));
      continue;
    }
    if (event.type === "message" && event.origin === "user" && run?.hasAsked === false) {
      const parts = event.message.content.flatMap(userParts);
      messages.splice(-1, 0, { id: event.inputId ?? promptId, role: "user", parts });
    }
    run?.add(event);
  }
  return messages;
}

function userParts(block: ContentBlock): ChatPart[] {
  if (block.type === "text") return [{ type: "text", text: block.text }];
  if (block.type !== "image" && block.type !== "document") return [];
  const { source } = block;
  if (source.type === "file") return [];
  const file = { type: "file", ...("title" in block && block.title && { filename: block.title }) } as const;
  if (source.type === "url") {
    return [{ ...file, mediaType: block.type === "image" ? "image/*" : "application/pdf", url: source.url }];
  }
  const data = source.type === "text" ? Buffer.from(source.data).toString("base64") : source.data;
  return [{ ...file, mediaType: source.media_type, url: `data:${source.media_type};base64,${data}` }];
}

/** Does to a message what `useChat` does. With no live events, each passage comes whole and nothing is reset. */
function builderOf(message: ChatMessage): (chunk: UIChunk) => void {
  const { parts } = message;
  const calls = new Map<string, ToolPart & { approval?: object }>();
  const callIdsByApproval = new Map<string, string>();
  const update = (toolCallId: string, changes: Partial<ToolPart>): void =>
    void Object.assign(calls.get(toolCallId) ?? {}, changes);

  return (chunk) => {
    switch (chunk.type) {
      case "message-metadata":
        return void Object.assign(message, { metadata: chunk.messageMetadata });
      case "start-step":
        return void parts.push({ type: "step-start" });
      case "text-delta":
        return void parts.push({ type: "text", text: chunk.delta, state: "done" });
      case "reasoning-delta":
        return void parts.push({ type: "reasoning", text: chunk.delta, state: "done" });
      case "data-steer":
        return void parts.push(chunk);
      case "tool-input-available": {
        const { toolName, ...fields } = chunk;
        const part: ToolPart = { ...fields, type: `tool-${toolName}`, state: "input-available" };
        if (calls.has(part.toolCallId)) return update(part.toolCallId, part);
        calls.set(part.toolCallId, part);
        return void parts.push(part);
      }
      case "tool-approval-request": {
        const approval = { id: chunk.approvalId, descriptor: chunk.approvalDescriptor };
        callIdsByApproval.set(approval.id, chunk.toolCallId);
        return update(chunk.toolCallId, { state: "approval-requested", approval });
      }
      case "tool-approval-response": {
        const { type: _, approvalId, ...answer } = chunk;
        const toolCallId = callIdsByApproval.get(approvalId) ?? "";
        Object.assign(calls.get(toolCallId)?.approval ?? {}, answer);
        return update(toolCallId, { state: "approval-responded" });
      }
      case "tool-output-available":
        return update(chunk.toolCallId, { state: "output-available", output: chunk.output });
      case "tool-output-error":
        return update(chunk.toolCallId, { state: "output-error", errorText: chunk.errorText });
      case "tool-output-denied":
        return update(chunk.toolCallId, { state: "output-denied" });
      default:
        return;
    }
  };
}
