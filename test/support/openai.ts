import { once } from "node:events";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";
import { onTestFinished } from "vitest";

/** OpenAI's API on a loopback port. A step is a list of stream events, or `{ status, headers, body }`. */
export async function startOpenAi(steps) {
  const requests = [];
  async function serve(request, response) {
    const body = await json(request);
    const step = typeof steps === "function" ? steps(body, requests.length) : steps[requests.length];
    requests.push(body);
    if (step === "reset") return void request.socket.resetAndDestroy();
    if (Array.isArray(step)) {
      response.writeHead(200, { "content-type": "text/event-stream" });
      return void response.end(step.map((event) => `data: ${JSON.stringify(event)}\n\n`).join(""));
    }
    const { status = 200, headers, body: answer } = step ?? refusal(400, "The script has ended");
    response.writeHead(status, { "content-type": "application/json", ...headers }).end(JSON.stringify(answer));
  }
  const server = createServer((request, response) => void serve(request, response));
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void server.close().closeAllConnections());
  return { requests, settings: { baseURL: `http://127.0.0.1:${server.address().port}/v1`, apiKey: "mock-key" } };
}

export function refusal(status, message, code = null, headers = {}) {
  return { status, headers, body: { error: { message, code, type: "invalid_request_error", param: null } } };
}

const USAGE = { prompt_tokens: 1000, completion_tokens: 20, prompt_tokens_details: { cached_tokens: 600 } };

/** A Chat Completions stream. Usage is repeated, cumulatively, on every chunk. */
export function chat(deltas, finishReason = "stop") {
  const chunk = (choice, usage) => ({ id: "chatcmpl-1", model: "gpt-x", choices: [{ index: 0, ...choice }], usage });
  const chunks = deltas.map((delta, at) =>
    chunk(
      { delta: typeof delta === "string" ? { content: delta } : delta },
      finishReason && { ...USAGE, completion_tokens: at },
    ),
  );
  return finishReason ? [...chunks, chunk({ delta: {}, finish_reason: finishReason }, USAGE)] : chunks;
}

export function chatCall(index, args, name) {
  const first = name && { id: `call_${index}`, type: "function" };
  return { tool_calls: [{ index, ...first, function: { name, arguments: args } }] };
}

/** A Responses stream of items: `{ reasoning }`, `{ text }` or `{ call }`. */
export function responses(...items) {
  const events = items.flatMap(({ reasoning, text, call }, output_index) => {
    const item_id = `${reasoning ? "rs" : text ? "msg" : "fc"}_${output_index}`;
    const around = (item, done, ...between) => [
      { type: "response.output_item.added", output_index, item: { id: item_id, ...item } },
      ...between.map((event) => ({ item_id, output_index, summary_index: 0, ...event })),
      { type: "response.output_item.done", output_index, item: { id: item_id, ...item, ...done } },
    ];
    if (text) return around({ type: "message" }, {}, { type: "response.output_text.delta", delta: text });
    if (call) {
      return around(
        { type: "function_call", call_id: "call_r", name: call, arguments: "" },
        { arguments: "{}", status: "completed" },
      );
    }
    const summary = { type: "response.reasoning_summary_text.delta", delta: reasoning };
    return around({ type: "reasoning" }, { encrypted_content: "SEALED" }, summary);
  });
  return [
    { type: "response.created", response: { id: "resp_1", created_at: 1, model: "gpt-5" } },
    ...events,
    { type: "response.completed", response: { usage: { input_tokens: 100, output_tokens: 10 } } },
  ];
}
