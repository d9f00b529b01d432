import { once } from "node:events";
import { createServer, type IncomingHttpHeaders, type IncomingMessage, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { json } from "node:stream/consumers";
import { messageOf, systemClock } from "@halyard/core";
import type { ApiError, Script } from "./script.js";
import { type Answer, errorBody, type ModelRecord, Simulator, type SimulatorOptions, withRecord } from "./simulator.js";
import type { WireBody } from "./wire.js";

const PING_INTERVAL_MS = 20;

export interface MockApi extends ModelRecord, AsyncDisposable {
  readonly baseURL: string;
  /** For `createAgent({ anthropic })`. Its key keeps the SDK from looking for a real one. */
  readonly anthropic: { readonly baseURL: string; readonly apiKey: string };
  readonly requests: readonly WireBody[];
  /** Of the same requests. */
  readonly headers: readonly IncomingHttpHeaders[];
  close(): Promise<void>;
}

/** Serves a script as the Messages API, on a loopback port. */
export async function startMockApi(script: Script, options: SimulatorOptions = {}): Promise<MockApi> {
  const { models, clock = systemClock, keepRequests = true } = options;
  const simulator = new Simulator(script, models, clock);
  const requests: WireBody[] = [];
  const headers: IncomingHttpHeaders[] = [];

  async function serve(request: IncomingMessage, response: ServerResponse): Promise<void> {
    if (request.method !== "POST" || request.url?.split("?")[0] !== "/v1/messages") {
      return sendError(response, { status: 404, type: "not_found_error", message: "Only POST /v1/messages is served" });
    }
    const body = (await json(request)) as WireBody;
    if (keepRequests) requests.push(body);
    if (keepRequests) headers.push(request.headers);
    const answer = await simulator.respond(body, undefined, String(request.headers["anthropic-beta"] ?? "").split(","));
    if ("error" in answer) return sendError(response, answer.error);
    if ("connection" in answer) return void request.socket.resetAndDestroy();
    if (body.stream || answer.breaksWith) return sendStream(response, answer);
    response
      .writeHead(200, { "content-type": "application/json", ...answer.headers })
      .end(JSON.stringify(answer.whole()));
  }

  const server = createServer((request, response) => {
    serve(request, response).catch((error: unknown) => {
      if (response.headersSent) response.destroy();
      else sendError(response, { status: 400, type: "invalid_request_error", message: messageOf(error) });
    });
  });
  await once(server.listen({ host: "127.0.0.1", port: 0, backlog: 4096 }), "listening");

  const baseURL = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  const close = (): Promise<void> =>
    new Promise((resolve) => {
      server.close(() => resolve());
      server.closeAllConnections();
    });
  const anthropic = { baseURL, apiKey: "mock-key" };
  return withRecord({ baseURL, anthropic, requests, headers, close, [Symbol.asyncDispose]: close }, simulator);
}

function sendError(response: ServerResponse, error: ApiError): void {
  response.writeHead(error.status, { "content-type": "application/json", ...error.headers });
  response.end(JSON.stringify(errorBody(error)));
}

async function sendStream(response: ServerResponse, answer: Answer): Promise<void> {
  const gone = new AbortController();
  response.on("close", () => gone.abort());
  response.writeHead(200, { "content-type": "text/event-stream; charset=utf-8", ...answer.headers });
  const frame = (type: string, event: object): string => `event: ${type}\ndata: ${JSON.stringify(event)}\n\n`;
  for await (const event of answer.events(gone.signal)) response.write(frame(event.type, event));

  const { breaksWith } = answer;
  if (typeof breaksWith === "object") response.end(frame("error", errorBody(breaksWith)));
  else if (breaksWith === "reset") response.write(":\n\n", () => response.destroy());
  else if (breaksWith === undefined || breaksWith === "early_end") response.end();
  while (breaksWith === "pings") {
    await systemClock.sleep(PING_INTERVAL_MS, gone.signal);
    response.write(frame("ping", { type: "ping" }));
  }
}
