import type { Agent, IncomingMessage, RequestOptions } from "node:http";
import { urlToHttpOptions } from "node:url";
import { ModelError, messageOf, onAbort } from "@halyard/core";

/** An address with its headers, to which bodies are posted through Node's global HTTP agent. */
export class Endpoint {
  readonly #url: URL;
  readonly #options: RequestOptions;
  readonly #headers: Readonly<Record<string, string>>;
  readonly #timeoutMs: number;

  constructor(url: string, headers: Readonly<Record<string, string>>, timeoutMs: number) {
    this.#url = new URL(url);
    const { protocol, hostname, port, path } = urlToHttpOptions(this.#url);
    this.#options = { protocol, hostname, port, path, method: "POST" };
    this.#headers = headers;
    this.#timeoutMs = timeoutMs;
  }

  /** Resolves with the response's head, whatever its status. An abort also ends its body. */
  post(pieces: readonly Buffer[], signal: AbortSignal): Promise<IncomingMessage> {
    const length = pieces.reduce((sum, piece) => sum + piece.length, 0);
    const headers = { "content-length": length, ...this.#headers };
    return new Promise((resolve, reject) => {
      const outgoing = this.#module.request({ headers, ...this.#options }, (response) => {
        clearTimeout(timer);
        resolve(response);
      });
      const timer = setTimeout(
        () => outgoing.destroy(new Error(`no answer in ${this.#timeoutMs} ms`)),
        this.#timeoutMs,
      );
      outgoing.on("error", (cause) => {
        clearTimeout(timer);
        const message = `The connection to ${this.#url.host} failed: ${messageOf(cause)}`;
        reject(signal.aborted ? signal.reason : new ModelError({ kind: "connection_failed", message }, { cause }));
      });
      outgoing.on(
        "close",
        onAbort(signal, () => outgoing.destroy(new Error("The request was aborted."))),
      );
      outgoing.cork();
      for (const piece of pieces) outgoing.write(piece);
      outgoing.end();
    });
  }

  /** After a connection has failed, those that sit idle beside it may be dead too. */
  closeIdleConnections(): void {
    const { hostname, port, protocol } = this.#options;
    const { freeSockets }: Agent = this.#module.globalAgent;
    // Only those to this server: the agent is the host's.
    const origin = `${hostname}:${port || (protocol === "https:" ? 443 : 80)}:`;
    for (const [name, sockets = []] of Object.entries(freeSockets ?? {})) {
      if (name.startsWith(origin)) for (const socket of [...sockets]) socket.destroy();
    }
  }

  /** Importing node:http as a module would load all that it exports lazily. */
  get #module(): typeof import("node:http") | typeof import("node:https") {
    return this.#url.protocol === "https:"
      ? process.getBuiltinModule("node:https")
      : process.getBuiltinModule("node:http");
  }
}
