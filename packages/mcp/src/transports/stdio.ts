import { PassThrough, Readable } from "node:stream";
import { type ChildProcess, messageOf, systemClock } from "@halyard/core";
import { type JSONRPCMessage, ReadBuffer, serializeMessage, type Transport } from "@modelcontextprotocol/client";
import type { StdioServerConfig } from "../config.js";
import { MAX_MESSAGE_BYTES, MESSAGE_TOO_LARGE } from "../limits.js";
import { waitAtMost } from "../waiting.js";
import type { TransportContext } from "./context.js";

/** How long a server has to leave by itself once its input has ended. */
const EXIT_GRACE_MS = 300;
const DRAIN_MS = 100;

/** Unlike the client's own, it ends the server's whole process group, so a launcher leaves nothing behind. */
export class StdioTransport implements Transport {
  onclose: Transport["onclose"];
  onerror: Transport["onerror"];
  onmessage: Transport["onmessage"];
  readonly #config: StdioServerConfig;
  readonly #context: TransportContext;
  readonly #stdin = new PassThrough({ encoding: "utf8" });
  #child: Promise<ChildProcess> | undefined;
  #closing: Promise<void> | undefined;

  constructor(config: StdioServerConfig, context: TransportContext) {
    this.#config = config;
    this.#context = context;
  }

  async start(): Promise<void> {
    this.#context.signal.throwIfAborted();
    const { command: program, args = [], env } = this.#config;
    const { cwd, env: sessionEnv } = this.#context.server.process;
    this.#child = this.#context.spawn({ program, args, cwd, env: { ...sessionEnv, ...env }, stdin: this.#stdin });
    const child = await this.#child.catch((cause: unknown) => {
      throw new Error(`its command could not be started in ${cwd}: ${messageOf(cause)}`, { cause });
    });
    void this.#watch(child);
  }

  async send(message: JSONRPCMessage): Promise<void> {
    if (this.#closing) throw new Error("the connection has closed");
    this.#stdin.write(serializeMessage(message));
  }

  close(): Promise<void> {
    this.#closing ??= this.#stop();
    return this.#closing;
  }

  async #stop(): Promise<void> {
    this.#stdin.end();
    const child = await this.#child?.catch(() => undefined);
    this.onclose?.();
    if (!child) return;
    await waitAtMost(EXIT_GRACE_MS, child.exited, systemClock);
    await child.kill();
  }

  async #watch(child: ChildProcess): Promise<void> {
    const stderr = Readable.from(child.stderr, { objectMode: false }).setEncoding("utf8");
    stderr.on("data", this.#context.onOutput).on("error", () => {});
    const reading = this.#read(child.stdout).catch(() => {});
    let reason = "it closed its output";
    const exited = child.exited.then(({ code, signal }) => {
      reason = signal ? `it was ended by ${signal}` : `it exited with code ${code}`;
    });
    // A grandchild can hold the output open after the server has gone, so either one is the end.
    await Promise.race([reading, exited]);
    await waitAtMost(DRAIN_MS, Promise.all([reading, exited]), systemClock);
    this.#context.fail(reason);
  }

  async #read(stdout: AsyncIterable<Uint8Array>): Promise<void> {
    const buffer = new ReadBuffer({ maxBufferSize: MAX_MESSAGE_BYTES });
    for await (const chunk of stdout) {
      try {
        buffer.append(chunk as Buffer);
      } catch {
        return this.#context.fail(MESSAGE_TOO_LARGE);
      }
      while (this.#deliverNext(buffer));
    }
  }

  #deliverNext(buffer: ReadBuffer): boolean {
    try {
      const message = buffer.readMessage();
      if (message) this.onmessage?.(message);
      return message !== null;
    } catch {
      // A line of JSON that is no message, such as a log line.
      return true;
    }
  }
}
