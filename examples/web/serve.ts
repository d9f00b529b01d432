// Node's HTTP server behind `Request` and `Response`. A framework such as Hono or Next.js takes this file's place.
import { once } from "node:events";
import { createServer, type IncomingMessage, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { Readable } from "node:stream";
import { buffer } from "node:stream/consumers";
import { pipeline } from "node:stream/promises";
import { AgentError } from "halyard";

/** By method and path. A path may have `:id` after /api/chat/. */
export type Routes = Record<
  string,
  (request: Request, id: string, closed: AbortSignal) => Response | Promise<Response>
>;

const MAX_BODY_BYTES = 32 * 1024 * 1024;

const SAFETY_HEADERS = {
  "content-security-policy": "default-src 'self'; base-uri 'none'; frame-ancestors 'none'",
  "x-content-type-options": "nosniff",
};

export async function serve(port: number, routes: Routes): Promise<string> {
  const server = createServer((incoming, outgoing) => {
    answer(routes, incoming, outgoing)
      .catch(errorResponse)
      .then(({ status, headers, body }) => {
        outgoing.writeHead(status, { ...Object.fromEntries(headers), ...SAFETY_HEADERS });
        return pipeline(body ? Readable.fromWeb(body) : [], outgoing);
      })
      .catch(() => outgoing.destroy());
  });
  await once(server.listen(port, "127.0.0.1"), "listening");
  return `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
}

/** The agent runs commands, so no other site may reach it: not by a request, nor by a name that points here. */
function isOwnPage({ headers: { host, origin, "sec-fetch-site": site = "none" }, url }: IncomingMessage): boolean {
  if (!/^(127\.0\.0\.1|localhost)(:\d+)?$/.test(host ?? "")) return false;
  if (origin !== undefined && origin !== `http://${host}`) return false;
  // A GET for an image or a script has no Origin. A link to the page itself is fine.
  return site === "same-origin" || site === "none" || url === "/";
}

async function answer(routes: Routes, incoming: IncomingMessage, outgoing: ServerResponse): Promise<Response> {
  if (!isOwnPage(incoming)) return new Response("Only this server's own page may call it.", { status: 403 });
  const { method = "GET", headers } = incoming;
  const url = new URL(incoming.url ?? "/", `http://${headers.host}`);
  const [, id = "", action] = /^\/api\/chat\/([\w-]+)\/(\w+)$/.exec(url.pathname) ?? [];
  const route = routes[`${method} ${action ? `/api/chat/:id/${action}` : url.pathname}`];
  if (!route) return new Response("There is no such route.", { status: 404 });
  if (method === "POST" && !(Number(headers["content-length"]) <= MAX_BODY_BYTES)) {
    return new Response("A body needs a Content-Length of at most 32 MiB.", { status: 413 });
  }
  const closed = new AbortController();
  outgoing.on("close", () => closed.abort());
  const body = method === "POST" ? await buffer(incoming) : null;
  return route(new Request(url, { method, body }), id, closed.signal);
}

function errorResponse(error: unknown): Response {
  if (error instanceof AgentError || error instanceof SyntaxError) return new Response(error.message, { status: 400 });
  console.error(error);
  return new Response("The server failed. See its output.", { status: 500 });
}
