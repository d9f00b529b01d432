import type { ContentBlock } from "@halyard/core";
import { blocksOf, ensure, InvalidRequest, type WireBody, type WireMessage } from "./wire.js";

const THREADS_BETA = "message-threads-2026-08-12";
const LIFETIME_MS = 5 * 60_000;
const FIXED_FIELDS = ["model", "thinking", "tool_choice", "output_config", "cache_control"] as const;

interface Stored {
  /** The whole conversation, until the reply has been continued. */
  body: WireBody | undefined;
  readonly betas: string;
  readonly expiresAt: number;
  isInFlight: boolean;
}

/** The one refusal that no client could have avoided. */
export class ThreadNotFound extends InvalidRequest {
  constructor(id: string) {
    super(`No thread was found for ${id}`, {
      status: 404,
      type: "not_found_error",
      details: { error_code: "thread_not_found" },
    });
  }
}

/** Conversations that the server holds, by the id of the reply that ends each. A reply continues once. */
export class ThreadStore {
  readonly #replies = new Map<string, Stored>();

  /** The whole request that `body` stands for. */
  expand(body: WireBody, isOffered: boolean, betas: readonly string[], now: number): WireBody {
    const { thread } = body;
    if (!thread) return body;
    ensure(isOffered && betas.includes(THREADS_BETA), "thread: Extra inputs are not permitted");
    checkSupported(body);
    if (thread.type === "create") return body;

    const id = thread.previous_message_id;
    const stored = this.#replies.get(id);
    if (!stored || stored.expiresAt <= now) throw new ThreadNotFound(id);
    if (stored.isInFlight) throw refusal("thread_continue_in_flight", `${id} is being continued`);
    const earlier = stored.body;
    if (!earlier) throw refusal("thread_already_continued", `${id} has already been continued`);
    ensure(!body.system && !body.tools, "thread: `system` and `tools` cannot be sent when a thread is continued");
    const changed: string[] = FIXED_FIELDS.filter(
      (name) => JSON.stringify(body[name]) !== JSON.stringify(earlier[name]),
    );
    if (stored.betas !== betas.toSorted().join()) changed.push("anthropic-beta");
    if (changed.length > 0) throw refusal("thread_fingerprint_mismatch", `${changed.join(", ")} cannot change`);
    const { system, tools, messages } = earlier;
    return { ...body, ...(system && { system }), ...(tools && { tools }), messages: [...messages, ...body.messages] };
  }

  /** No other request may continue the same reply until `answer` has settled. */
  async whileInFlight<Answer>(body: WireBody, answer: () => Promise<Answer>): Promise<Answer> {
    const stored = this.#continuedBy(body);
    if (stored) stored.isInFlight = true;
    try {
      return await answer();
    } finally {
      if (stored) stored.isInFlight = false;
    }
  }

  useUp(body: WireBody): void {
    const stored = this.#continuedBy(body);
    if (stored) stored.body = undefined;
  }

  keep(id: string, whole: WireBody, content: readonly ContentBlock[], betas: readonly string[], now: number): void {
    for (const [oldId, { expiresAt }] of this.#replies) {
      if (expiresAt > now) break;
      this.#replies.delete(oldId);
    }
    if (!whole.thread || content.some(({ type }) => type === "fallback")) return;
    const body = { ...whole, messages: [...whole.messages.map(unmarked), { role: "assistant", content }] };
    this.#replies.set(id, { body, betas: betas.toSorted().join(), expiresAt: now + LIFETIME_MS, isInFlight: false });
  }

  clear(): void {
    this.#replies.clear();
  }

  #continuedBy({ thread }: WireBody): Stored | undefined {
    return thread?.type === "continue" ? this.#replies.get(thread.previous_message_id) : undefined;
  }
}

function checkSupported({ compaction, context_management, messages }: WireBody): void {
  const hasSummary = blocksOf(messages[0]?.content).some(({ type }) => type === "compaction");
  if (!compaction && !context_management && !hasSummary) return;
  throw refusal("thread_unsupported_request", "Threads cannot be combined with compaction or context editing");
}

function refusal(code: string, message: string): InvalidRequest {
  return new InvalidRequest(message, { details: { error_code: code } });
}

/** A breakpoint belongs to the request that carried it. */
function unmarked(message: WireMessage): WireMessage {
  const blocks = blocksOf(message.content);
  if (!blocks.some((block) => block.cache_control)) return message;
  return { ...message, content: blocks.map(({ cache_control: _, ...block }) => block) };
}
