import { type Approval, type EventOf, type JsonObject, type ToolUseBlock, textOf } from "@halyard/core";
import type { UIChunk } from "./protocol.js";

export type ToolEntry = EventOf<"tool_started" | "tool_finished" | "approval_requested" | "approval_resolved">;

interface Call {
  readonly block: ToolUseBlock;
  isShown?: boolean;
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
  /** Those that have not finished. */
  #calls = new Map<string, Call>();
  /** By approval id, the part that has asked for it. */
  readonly #askers = new Map<string, Call>();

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

    this.#calls.delete(entry.toolUseId);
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
      const { id: approvalId, toolName: name, input } = approval;
      // A background subagent has no open call, so what it asks for gets a part of its own.
      const call: Call = this.#askers.get(approvalId) ??
        this.#calls.get(approval.toolUseId) ?? { block: { type: "tool_use", id: approvalId, name, input } };
      if (asking.has(call)) continue;
      asking.add(call);
      this.#askers.set(approvalId, call);
      if (!call.isShown) this.#show(call, input, approval.summary);
      this.#send({
        type: "tool-approval-request",
        toolCallId: call.block.id,
        approvalId,
        approvalDescriptor: approval,
      });
    }
  }

  #answer({ approvalId, answer }: EventOf<"approval_resolved">): void {
    const isChilds = Boolean(this.#unanswered.get(approvalId)?.agentPath?.length);
    const call = this.#askers.get(approvalId);
    this.#unanswered.delete(approvalId);
    this.#askers.delete(approvalId);
    if (!call) return;
    const approved = answer.behavior === "allow";
    const reason = approved ? undefined : answer.message;
    if (this.#canShowAnswers) {
      this.#send({ type: "tool-approval-response", approvalId, approved, ...(reason && { reason }) });
    }
    // A subagent goes on after a denial, so its Agent call has an outcome of its own.
    call.isDenied = !approved && !isChilds;
    const toolCallId = call.block.id;
    if (toolCallId !== approvalId) return;
    if (approved) this.#send({ type: "tool-output-available", toolCallId, output: { text: "Approved." } });
    else this.#send({ type: "tool-output-denied", toolCallId });
  }

  #show(call: Call, input: JsonObject, title?: string): void {
    const { id: toolCallId, name: toolName } = call.block;
    call.isShown = true;
    const fields = { toolCallId, toolName, input, providerExecuted: true, ...(title && { title }) } as const;
    this.#send({ type: "tool-input-available", ...fields });
  }
}
