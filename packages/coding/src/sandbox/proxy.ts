import { lookup } from "node:dns/promises";
import { once } from "node:events";
import { createServer, request as forward, type IncomingHttpHeaders } from "node:http";
import { connect, createServer as createRelay, isIP, type Server, type Socket } from "node:net";
import type { Duplex } from "node:stream";
import { messageOf } from "@halyard/core";
import { isPublicAddress } from "../web/addresses.js";
import { coversHost, type Domains } from "./domains.js";

/** The only way out of one command's sandbox. */
export interface Outlet {
  /** A Unix socket's path, or a loopback port. */
  readonly address: string | number;
  close(): void;
}

class Refusal extends Error {}

/** Why a command may not go to `address`, which `host` resolved to. */
export function addressProblem(host: string, address: string, isNamedExactly: boolean): string | undefined {
  if (isPublicAddress(address)) return undefined;
  // A company's registry has a private address. No name but its own leads to this machine or a metadata service.
  const isCompanyNetwork = /^(10\.|192\.168\.|172\.(1[6-9]|2\d|3[01])\.)/.test(address);
  if (isNamedExactly && (isCompanyNetwork || host === "localhost" || isIP(host) !== 0)) return undefined;
  return "its address is not public";
}

/** Connects, if it may. The name is resolved once, so it cannot change between the check and the use. */
async function admit(url: URL, port: number, { allowed, denied }: Domains): Promise<Socket> {
  const matching = allowed.filter((pattern) => coversHost(pattern, url.hostname, port));
  if (denied.some((pattern) => coversHost(pattern, url.hostname, port))) throw new Refusal("it is denied");
  if (matching.length === 0) throw new Refusal("it is not an allowed domain");
  const host = url.hostname.replace(/^\[|\]$/g, "");
  const addresses = await lookup(host, { all: true });
  const isNamedExactly = matching.some((pattern) => !pattern.includes("*"));
  const problem = addresses.map(({ address }) => addressProblem(host, address, isNamedExactly)).find(Boolean);
  if (problem) throw new Refusal(problem);
  const socket = connect({
    host,
    port,
    allowHalfOpen: true,
    autoSelectFamily: true,
    lookup: (_host, _options, done) => done(null, addresses),
  });
  await once(socket, "connect");
  return socket;
}

function splice(a: Duplex, b: Duplex): void {
  for (const [from, to] of [
    [a, b],
    [b, a],
  ] as const)
    from.on("error", () => to.destroy()).pipe(to);
  a.on("close", () => b.destroy());
  if (a.destroyed) b.destroy();
}

function endToEnd(headers: IncomingHttpHeaders): IncomingHttpHeaders {
  return Object.fromEntries(
    Object.entries(headers).filter(([name]) => !/^(proxy-|connection$|keep-alive$)/.test(name)),
  );
}

/** An HTTP proxy that lets only `domains` through. Without `path`, it listens on a loopback port. */
export function filteringProxy(
  domains: Domains,
  path: string | undefined,
  onRefused: (note: string) => void,
): Promise<Outlet> {
  const failure = (error: unknown, target: string): { status: number; text: string } => {
    if (!(error instanceof Refusal)) return { status: 502, text: messageOf(error) };
    const text = `The sandbox refused a connection to ${target}: ${error.message}.`;
    onRefused(text);
    return { status: 403, text };
  };
  const server = createServer({ requestTimeout: 0 }, (request, response) => {
    const url = URL.canParse(request.url ?? "") ? new URL(request.url ?? "") : undefined;
    if (url?.protocol !== "http:") return void response.writeHead(400).end();
    const fail = (error: unknown): void => {
      const { status, text } = failure(error, url.host);
      if (response.headersSent) response.destroy();
      else response.writeHead(status).end(`${text}\n`);
    };
    admit(url, Number(url.port || 80), domains)
      .then((socket) => {
        // The Host header is the checked one, or a shared server would answer for any of its other names.
        const options = {
          method: request.method,
          path: url.pathname + url.search,
          headers: { ...endToEnd(request.headers), host: url.host },
        };
        const outgoing = forward({ ...options, createConnection: () => socket }, (answer) => {
          response.writeHead(answer.statusCode ?? 502, endToEnd(answer.headers));
          answer.on("error", fail).pipe(response);
        });
        response.on("close", () => socket.destroy());
        request.pipe(outgoing.on("error", fail));
        if (request.socket.destroyed) socket.destroy();
      })
      .catch(fail);
  });
  server.on("connect", (request, client, head) => {
    client.on("error", () => {});
    const target = `http://${request.url}`;
    if (!URL.canParse(target)) return void client.end("HTTP/1.1 400 Bad Request\r\n\r\n");
    const url = new URL(target);
    admit(url, Number(url.port || 80), domains).then(
      (socket) => {
        client.write("HTTP/1.1 200 Connection Established\r\n\r\n");
        socket.write(head);
        splice(client, socket);
      },
      (error: unknown) => client.end(`HTTP/1.1 ${failure(error, url.host).status} Refused\r\n\r\n`),
    );
  });
  return listening(server, path);
}

/** Passes everything to the host's own proxy. */
export function relayTo(port: number, path: string | undefined): Promise<Outlet> {
  const relay = createRelay({ allowHalfOpen: true }, (client) =>
    splice(client, connect({ host: "127.0.0.1", port, allowHalfOpen: true })),
  );
  return listening(relay, path);
}

async function listening(server: Server, path: string | undefined): Promise<Outlet> {
  const clients = new Set<Socket>();
  server.on("connection", (client) => clients.add(client.on("close", () => clients.delete(client))));
  await once(server.listen(path === undefined ? { host: "127.0.0.1", port: 0 } : { path }).unref(), "listening");
  const address = server.address();
  return {
    address: typeof address === "string" ? address : (address?.port ?? 0),
    close() {
      server.close();
      for (const client of clients) client.destroy();
    },
  };
}
