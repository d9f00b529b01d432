import { deserializeMessage, type JSONRPCMessage, type Transport } from "@modelcontextprotocol/client";
import { Agent, WebSocket } from "undici";
import { MAX_MESSAGE_BYTES, MESSAGE_TOO_LARGE } from "../limits.js";
import type { TransportContext } from "./context.js";

/** One message per frame, under the subprotocol "mcp". */
export class WebSocketTransport implements Transport {
  onclose: Transport["onclose"];
  onerror: Transport["onerror"];
  onmessage: Transport["onmessage"];
  readonly #url: string;
  readonly #headers: Record<string, string>;
  readonly #context: TransportContext;
  readonly #closed = new AbortController();
  // The signal destroys the socket, so that a server which ignores the closing handshake cannot keep it open.
  readonly #dispatcher = new Agent({
    connect: { signal: this.#closed.signal },
    webSocket: { maxPayloadSize: MAX_MESSAGE_BYTES },
  });
  #socket: WebSocket | undefined;

  constructor(url: string, headers: Record<string, string>, context: TransportContext) {
    this.#url = url;
    this.#headers = headers;
    this.#context = context;
  }

  start(): Promise<void> {
    const socket = new WebSocket(this.#url, { protocols: "mcp", headers: this.#headers, dispatcher: this.#dispatcher });
    this.#socket = socket;
    socket.binaryType = "arraybuffer";
    socket.onmessage = ({ data }) => {
      try {
        this.onmessage?.(deserializeMessage(typeof data === "string" ? data : Buffer.from(data).toString()));
      } catch (error) {
        this.onerror?.(error as Error);
      }
    };
    return new Promise((resolve, reject) => {
      let reason = "its WebSocket could not be opened";
      let isOpen = false;
      socket.onopen = () => {
        isOpen = true;
        reason = "its WebSocket closed";
        resolve();
      };
      // undici does not tell a broken connection from one that it ended over the limit.
      socket.onerror = () => {
        if (isOpen) reason = `its WebSocket broke, or ${MESSAGE_TOO_LARGE}`;
      };
      socket.onclose = () => {
        reject(new Error(reason));
        this.#context.fail(reason);
      };
    });
  }

  async send(message: JSONRPCMessage): Promise<void> {
    if (this.#socket?.readyState !== WebSocket.OPEN) throw new Error("its WebSocket closed");
    this.#socket.send(JSON.stringify(message));
  }

  async close(): Promise<void> {
    if (this.#closed.signal.aborted) return;
    this.#socket?.close();
    this.#closed.abort();
    this.onclose?.();
    await this.#dispatcher.destroy();
  }
}
