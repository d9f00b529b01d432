import { once } from "node:events";
import { createServer, type IncomingMessage, type ServerResponse } from "node:http";
import { createServer as createTlsServer } from "node:https";
import type { AddressInfo } from "node:net";
import { buffer } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { DELTA, type Part, RESULT_CHARS, type Workload } from "./workloads.js";

const INPUT_PIECE_CHARS = 64;
/** Small, so that no contestant compacts. */
const USAGE = { input_tokens: 500, output_tokens: 20, cache_read_input_tokens: 0, cache_creation_input_tokens: 0 };

interface Block {
  readonly type: string;
  readonly text?: string;
  readonly content?: string | readonly Block[];
}

interface Body {
  readonly model: string;
  readonly messages: readonly { readonly role: string; readonly content: string | readonly Block[] }[];
  readonly tools?: readonly { readonly name: string }[];
  readonly thread?: { readonly previous_message_id?: string };
}

/** How far a conversation has come. */
interface Progress {
  readonly replies: number;
  readonly results: number;
  readonly toolNames: readonly string[];
}

export interface Traffic {
  /** By `performance.now()`. */
  readonly arrivals: number[];
  readonly faults: string[];
  bytes: number;
  continuedThreads: number;
}

/**
 * Plays a workload as the Messages API. The test kit's mock checks far more, and would take a core from the
 * contestant; this one checks that every earlier reply and every result is there, whole.
 */
export async function startLightApi(
  { replies }: Workload,
  tls?: { readonly key: Buffer; readonly cert: Buffer },
): Promise<{ readonly baseURL: string; readonly traffic: Traffic } & Disposable> {
  const traffic: Traffic = { arrivals: [], faults: [], bytes: 0, continuedThreads: 0 };
  const threads = new Map<string, Progress>();

  function progressOf({ thread, messages, tools = [] }: Body): Progress {
    const previousId = thread?.previous_message_id;
    const held = previousId
      ? threads.get(previousId)
      : { replies: 0, results: 0, toolNames: tools.map(({ name }) => name) };
    if (!held) throw new Error(`The thread ${previousId} is unknown or used up.`);
    if (previousId && threads.delete(previousId)) traffic.continuedThreads++;
    const blocks = messages.flatMap(({ content }) => (typeof content === "string" ? [] : content));
    return {
      replies: held.replies + messages.filter(({ role }) => role === "assistant").length,
      results:
        held.results + blocks.filter((block) => block.type === "tool_result" && charsIn(block) > RESULT_CHARS).length,
      toolNames: held.toolNames,
    };
  }

  async function serve(request: IncomingMessage, response: ServerResponse): Promise<void> {
    if (request.url?.split("?")[0] !== "/v1/messages") return void response.writeHead(404).end();
    const bytes = await buffer(request);
    const id = `msg_${traffic.arrivals.push(performance.now())}`;
    traffic.bytes += bytes.length;
    const body: Body = JSON.parse(bytes.toString());
    const progress = progressOf(body);
    const parts = replies[progress.replies];
    const calls = replies.slice(0, progress.replies).flat().filter(isCall).length;
    if (!parts || progress.results !== calls) throw new Error(`${calls} calls have ${progress.results} whole results.`);
    if (body.thread) threads.set(id, { ...progress, replies: progress.replies + 1 });
    await sendReply(response, { id, model: body.model }, parts, progress.toolNames);
  }

  const server = tls ? createTlsServer(tls) : createServer();
  server.keepAliveTimeout = 60_000;
  server.on("request", (request: IncomingMessage, response: ServerResponse) => {
    serve(request, response).catch((error: unknown) => {
      traffic.faults.push(String(error));
      if (!response.headersSent) response.writeHead(400);
      response.end();
    });
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const baseURL = `${tls ? "https" : "http"}://127.0.0.1:${(server.address() as AddressInfo).port}`;
  return { baseURL, traffic, [Symbol.dispose]: () => server.close().closeAllConnections() };
}

const isCall = (part: Part): boolean => "tool" in part;

function charsIn({ content = [], text = "" }: Block): number {
  return typeof content === "string" ? content.length : content.reduce((sum, part) => sum + charsIn(part), text.length);
}

async function sendReply(
  response: ServerResponse,
  header: { readonly id: string; readonly model: string },
  parts: readonly Part[],
  toolNames: readonly string[],
): Promise<void> {
  const send = (type: string, fields?: object): void =>
    void response.write(`event: ${type}\ndata: ${JSON.stringify({ type, ...fields })}\n\n`);
  response.writeHead(200, { "content-type": "text/event-stream" });
  const message = { ...header, type: "message", role: "assistant", content: [], stop_reason: null, usage: USAGE };
  send("message_start", { message });

  for (const [index, part] of parts.entries()) {
    if ("deltas" in part) {
      send("content_block_start", { index, content_block: { type: "text", text: "" } });
      for (let sent = 0; sent < part.deltas; sent++) {
        if (part.afterMs) await sleep(part.afterMs);
        send("content_block_delta", { index, delta: { type: "text_delta", text: DELTA } });
      }
    } else {
      // Some contestants put a prefix on the name.
      const name = toolNames.find((sent) => sent.endsWith(part.tool));
      const call = { type: "tool_use", id: `toolu_${header.id}_${index}`, name, input: {} };
      send("content_block_start", { index, content_block: call });
      if (part.afterMs) await sleep(part.afterMs);
      const json = JSON.stringify(part.input);
      for (let at = 0; at < json.length; at += INPUT_PIECE_CHARS) {
        const delta = { type: "input_json_delta", partial_json: json.slice(at, at + INPUT_PIECE_CHARS) };
        send("content_block_delta", { index, delta });
      }
    }
    send("content_block_stop", { index });
  }
  send("message_delta", { delta: { stop_reason: parts.some(isCall) ? "tool_use" : "end_turn" }, usage: USAGE });
  send("message_stop");
  response.end();
}
