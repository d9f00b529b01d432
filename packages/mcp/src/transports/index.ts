import { InMemoryTransport, type Transport } from "@modelcontextprotocol/client";
import type { TransportContext } from "./context.js";
import { headersFor } from "./headers.js";
import { httpTransport } from "./http.js";
import { StdioTransport } from "./stdio.js";

/** A transport that has not been started. */
export async function createTransport(context: TransportContext): Promise<Transport> {
  const { config, tenant } = context.server;
  if ("command" in config) return new StdioTransport(config, context);
  if ("server" in config) {
    const [ours, theirs] = InMemoryTransport.createLinkedPair();
    const server = typeof config.server === "function" ? config.server({ tenant }) : config.server;
    await server.connect(theirs as never);
    return ours;
  }
  const headers = await headersFor(config, context);
  if (config.type === "ws") {
    const { WebSocketTransport } = await import("./websocket.js");
    return new WebSocketTransport(config.url, headers, context);
  }
  // A credential that was given is not traded for a sign-in when it is refused.
  const authProvider = headers.authorization === undefined ? context.authProvider : undefined;
  return httpTransport(config.type === "sse" ? "sse" : "http", config.url, headers, { ...context, authProvider });
}
