import { type Approval, type EventOf, type JsonObject, type ToolUseBlock, textOf } from "@halyard/core";
import type { UIChunk } from "./protocol.js";

export type ToolEntry = EventOf<"tool_started" | "tool_finished" | "approval_requested" | "approval_resolved">;

interface Call {
  readonly block: ToolUseBlock;
  isShown?: boolean;
  /** The approval that the part carries. */
  asked?: Approval;
  isDenied?: boolean;
}

/**
 * The calls of the latest reply. One shows when it starts, asks or fails, and not while it waits its turn:
 * `useChat` sends the answers to approvals only once no call in the step looks unfinished.
 */
export class ToolParts {
  readonly #send: (chunk: UIChunk) => void;
  readonly #canShowAnswers: boolean;
  readonly #unanswered = new Map<string, Approval>();
  #calls = new Map<string, Call>();

  constructor(send: (chunk: UIChunk) => void, canShowAnswers: boolean) {
    this.#send = send;
    this.#canShowAnswers = canShowAnswers;
  }

  expect(blocks: readonly ToolUseBlock[]): void {
    this.#calls = new Map(blocks.map((block) => [block.id, { block }]));
  }

  isShown(toolUseId: string): boolean {
    return this.#calls.get(toolUseId)?.isShown === true;
  }

  add(entry: ToolEntry): void {
    if (entry.type === "approval_requested") return void this.#unanswered.set(entry.approval.id, entry.approval);
    if (entry.type === "approval_resolved") return this.#answer(entry);
    const call = this.#calls.get(entry.toolUseId);
    if (!call) return;
    if (entry.type === "tool_started") return this.#show(call, entry.input, entry.summary);

    if (!call.isShown) this.#show(call, call.block.input);
    const { toolUseId: toolCallId, isError, data } = entry;
    const text = textOf(entry.content, "\n");
    if (!isError) this.#send({ type: "tool-output-available", toolCallId, output: { text, data } });
    else if (call.isDenied) this.#send({ type: "tool-output-denied", toolCallId });
    else this.#send({ type: "tool-output-error", toolCallId, errorText: text });
  }

  /** Asks once the run has paused. A part holds one approval, so those of one subagent come in turn. */
  ask(): void {
    const asking = new Set<Call>();
    for (const approval of this.#unanswered.values()) {
      const { id: approvalId, toolUseId: toolCallId } = approval;
      const call = this.#calls.get(toolCallId);
      if (!call || asking.has(call)) continue;
      asking.add(call);
      call.asked = approval;
      if (!call.isShown) this.#show(call, approval.input, approval.summary);
      this.#send({ type: "tool-approval-request", toolCallId, approvalId, approvalDescriptor: approval });
    }
  }

  #answer({ approvalId, answer }: EventOf<"approval_resolved">): void {
    const call = this.#calls.get(this.#unanswered.get(approvalId)?.toolUseId ?? "");
    this.#unanswered.delete(approvalId);
    if (call?.asked?.id !== approvalId) return;
    const approved = answer.behavior === "allow";
    // A subagent goes on after a denial, so its call has an outcome of its own.
    call.isDenied = !approved && !call.asked.agentPath?.length;
    const reason = approved ? undefined : answer.message;
    if (!this.#canShowAnswers) return;
    this.#send({ type: "tool-approval-response", approvalId, approved, ...(reason && { reason }) });
  }

  #show(call: Call, input: JsonObject, title?: string): void {
    const { id: toolCallId, name: toolName } = call.block;
    call.isShown = true;
    const fields = { toolCallId, toolName, input, providerExecuted: true, ...(title && { title }) } as const;
    this.#send({ type: "tool-input-available", ...fields });
  }
}
