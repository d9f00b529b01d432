import type {
  Extension,
  Failure,
  Message,
  ModelFacts,
  ModelRequest,
  Reply,
  RunScope,
  Sample,
  Sampled,
  StopReason,
  View,
} from "@halyard/core";
import { aroundModel, on, warning } from "@halyard/core";
import type { AnthropicOptions } from "./call-model.js";
import { toWireRequest } from "./wire-request.js";

const THREAD_LIFETIME_MS = 5 * 60_000;
/** A server that loses this many threads in a row cannot keep the conversation. */
const MAX_LOSSES_IN_A_ROW = 3;
const WHOLE_STOPS: readonly StopReason[] = ["end_turn", "stop_sequence", "tool_use", "pause_turn"];

/** What the server holds. It refers to the view's own messages, and copies none. */
interface Held {
  readonly request: ModelRequest;
  readonly fixedFields: string;
  readonly reply: Message;
  readonly replyId: string;
  readonly expiresAt: number;
}

interface SessionThread {
  held: Held | undefined;
  lossesInARow: number;
  isOff: boolean;
}

type Send = (sample: Sample) => Promise<Sampled>;

/**
 * Sends a turn's new messages alone, whenever the server is known to hold exactly the rest.
 * It must be the innermost `aroundModel` handler, so that it sees each attempt as it is sent.
 */
export function threads(): Extension {
  const sessions = new WeakMap<View, SessionThread>();
  return {
    name: "threads",
    handlers: [
      on(aroundModel, (sample, next, run) => {
        if (sample.purpose !== "turn" || !run.deps.modelFacts(sample.request.model).threads) return next(sample);
        const thread = sessions.get(run.view) ?? { held: undefined, lossesInARow: 0, isOff: false };
        sessions.set(run.view, thread);
        return thread.isOff ? next(sample) : sendOnThread(thread, sample, next, run);
      }),
    ],
  };
}

/** A model table for an agent with threads: without the server features that they rule out. */
export function withThreads(
  factsOf: (model: string) => ModelFacts,
  client: AnthropicOptions = {},
): (model: string) => ModelFacts {
  // The SDK's own mark. Bedrock's, Vertex's and Foundry's clients lack it.
  const hasThreads = !("beta" in client) || Reflect.get(client, "_supportsMessageThreads") === true;
  const changes = hasThreads ? { contextEditing: false, signedCompaction: false } : { threads: false };
  const changed = new WeakMap<ModelFacts, ModelFacts>();
  return (model) => {
    const facts = factsOf(model);
    if (facts.threads && !changed.has(facts)) changed.set(facts, { ...facts, ...changes });
    return changed.get(facts) ?? facts;
  };
}

async function sendOnThread(thread: SessionThread, sample: Sample, next: Send, run: RunScope): Promise<Sampled> {
  const { request } = sample;
  const { clock, modelFacts } = run.deps;
  // A summary that the server signed, before threads were turned on, cannot be part of one.
  if (request.messages[0]?.content[0]?.type === "compaction") return next(sample);
  const { params, betas, breakpoints } = toWireRequest({ ...request, cacheBoundaries: [] }, modelFacts(request.model));
  const fixedFields = JSON.stringify([params.model, params.thinking, params.output_config, params.speed, betas]);

  async function send(link: ModelRequest["thread"]): Promise<Sampled> {
    const sampled = await next({ ...sample, request: { ...request, thread: link } });
    const { reply } = sampled;
    if (reply?.response.id && isKeptAsSent(reply)) {
      const message = { role: "assistant", content: reply.content } as const;
      const expiresAt = clock.now() + THREAD_LIFETIME_MS;
      thread.held = { request, fixedFields, reply: message, replyId: reply.response.id, expiresAt };
    }
    return sampled;
  }
  function turnOff(reason: string): Promise<Sampled> {
    thread.isOff = true;
    run.emit(warning("threads_unavailable", `This session goes on without threads. ${reason}`));
    return next(sample);
  }

  const { held } = thread;
  // A reply continues once, and a failed attempt may have been that once.
  thread.held = undefined;
  // After a wide turn the cache is found only by a breakpoint in the earlier messages, so those must be sent.
  const isWide = breakpoints.length > 1;
  if (held?.fixedFields === fixedFields && clock.now() < held.expiresAt && !isWide && extendsThread(request, held)) {
    const sampled = await send({ type: "continue", replyId: held.replyId });
    const { failure } = sampled;
    if (!failure) thread.lossesInARow = 0;
    if (failure && wasTurnedAway(failure)) thread.held = held;
    if (!failure || !needsWholeHistory(failure)) return sampled;
    if (isAboutThreads(failure) && ++thread.lossesInARow >= MAX_LOSSES_IN_A_ROW) return turnOff(failure.message);
  }
  const sampled = await send({ type: "create" });
  return sampled.failure && isAboutThreads(sampled.failure) ? turnOff(sampled.failure.message) : sampled;
}

/** The server holds a reply as it sent it, and none that a fallback model wrote. */
function isKeptAsSent({ stopReason, inputErrors, content }: Reply): boolean {
  return WHOLE_STOPS.includes(stopReason) && !inputErrors && !content.some(({ type }) => type === "fallback");
}

function extendsThread({ system, tools, messages }: ModelRequest, { request: earlier, reply }: Held): boolean {
  const replyAt = earlier.messages.length;
  return (
    messages.findLastIndex(({ role }) => role === "assistant") === replyAt &&
    isSame(messages[replyAt]?.content, reply.content) &&
    isSame(system, earlier.system) &&
    isSame(tools, earlier.tools) &&
    startsWith(messages, earlier.messages)
  );
}

/** A plain loop over references, since it is the one step here that follows the length of history. */
function startsWith(messages: readonly Message[], start: readonly Message[]): boolean {
  for (let index = 0; index < start.length; index++) {
    if (messages[index] !== start[index] && !isSame(messages[index], start[index])) return false;
  }
  return true;
}

/** What has not changed is the same object, unless a host's handler has copied it. */
function isSame(a: unknown, b: unknown): boolean {
  return a === b || JSON.stringify(a) === JSON.stringify(b);
}

function wasTurnedAway({ kind, status }: Failure): boolean {
  return status !== undefined && (kind === "rate_limited" || kind === "overloaded");
}

/** The places that these failures name are of use to recovery only if they count from the first message. */
function needsWholeHistory({ kind }: Failure): boolean {
  return kind === "invalid_request" || kind === "media_rejected" || kind === "stale_thinking";
}

/** A gateway that does not know the field or the beta gives no code, and names it. */
function isAboutThreads({ kind, code, message }: Failure): boolean {
  return kind === "invalid_request" && (code ? code.startsWith("thread_") : /\bthreads?\b/i.test(message));
}
