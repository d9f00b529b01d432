import { Readable } from "node:stream";
import { abortable, isRecord } from "@halyard/core";
import type { RemoteServerConfig } from "../config.js";
import type { TransportContext } from "./context.js";

const MAX_HELPER_BYTES = 64 * 1024;

/** The entry's headers under those of its helper, by lower-case name. No error repeats a value. */
export async function headersFor(
  config: RemoteServerConfig,
  context: TransportContext,
): Promise<Record<string, string>> {
  const fromHelper = config.headersHelper ? await runHelper(config.headersHelper, config.url, context) : {};
  const headers = new Headers();
  for (const [name, value] of [...Object.entries(config.headers ?? {}), ...Object.entries(fromHelper)]) {
    try {
      headers.set(name, String(value));
    } catch {
      throw new Error(`its header ${JSON.stringify(name)} has a character that HTTP does not allow`);
    }
  }
  return Object.fromEntries(headers);
}

async function runHelper(command: string, url: string, context: TransportContext): Promise<Record<string, unknown>> {
  const { server, spawn, signal, onOutput } = context;
  const env = { ...server.process.env, CLAUDE_CODE_MCP_SERVER_NAME: server.name, CLAUDE_CODE_MCP_SERVER_URL: url };
  const child = await spawn({ program: "/bin/sh", args: ["-c", command], cwd: server.process.cwd, env });
  try {
    Readable.from(child.stderr)
      .on("data", (chunk) => onOutput(String(chunk)))
      .on("error", () => {});
    const [output, { code }] = await abortable(Promise.all([readOutput(child.stdout), child.exited]), signal);
    if (code !== 0) throw new Error(`its headersHelper exited with code ${code}`);
    return parseHeaders(output);
  } finally {
    await child.kill();
  }
}

async function readOutput(stdout: AsyncIterable<Uint8Array>): Promise<string> {
  let output = Buffer.alloc(0);
  for await (const chunk of stdout) {
    output = Buffer.concat([output, chunk]);
    if (output.length > MAX_HELPER_BYTES) throw new Error("its headersHelper printed more than 64 KiB");
  }
  return new TextDecoder().decode(output);
}

function parseHeaders(output: string): Record<string, unknown> {
  try {
    const headers: unknown = JSON.parse(output);
    if (isRecord(headers)) return headers;
  } catch {
    // The parser's message would quote the output, which is a secret.
  }
  throw new Error("its headersHelper did not print a JSON object");
}
