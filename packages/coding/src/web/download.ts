import { lookup } from "node:dns/promises";
import { isIP, type LookupFunction } from "node:net";
import { MIMEType } from "node:util";
import { messageOf } from "@halyard/core";
import { Agent, buildConnector, fetch, type Response } from "undici";
import { isPublicAddress } from "./addresses.js";
import type { WebOptions } from "./fetch-tool.js";

const MAX_DOWNLOAD_BYTES = 5 * 1024 * 1024;
const MAX_REDIRECTS = 10;
const REDIRECT_STATUSES = [301, 302, 303, 307, 308];

export type Download =
  | { readonly movedTo: URL }
  | { readonly url: URL; readonly status: number; readonly type: MIMEType; readonly bytes: Buffer };

/** Gets a URL, following redirects only while they stay on its site. */
export async function download(first: URL, options: WebOptions, signal: AbortSignal): Promise<Download> {
  const dispatcher = new Agent({ connect: guardedConnector(options) });
  const headers = { accept: "text/markdown, text/html;q=0.9, */*;q=0.5", "user-agent": "Halyard" };
  try {
    let url = first;
    for (let redirects = 0; redirects <= MAX_REDIRECTS; redirects++) {
      const response = await fetch(url, { dispatcher, headers, redirect: "manual", signal });
      const location = REDIRECT_STATUSES.includes(response.status) && response.headers.get("location");
      if (!location) {
        const type = new MIMEType(response.headers.get("content-type") || "text/plain");
        return { url, status: response.status, type, bytes: await boundedBody(response) };
      }
      await response.body?.cancel();
      const next = new URL(location, url);
      if (!isSameSite(url, next)) return { movedTo: next };
      url = next;
    }
    throw new Error(`it redirects more than ${MAX_REDIRECTS} times`);
  } catch (error) {
    signal.throwIfAborted();
    throw new Error(`${first.href} could not be fetched: ${messageOf((error as Error).cause ?? error)}.`);
  } finally {
    await dispatcher.destroy();
  }
}

function isSameSite(from: URL, to: URL): boolean {
  const isUpgrade = to.protocol === "https:" && to.hostname === from.hostname && to.port === "" && from.port === "";
  return (to.origin === from.origin || isUpgrade) && to.username === "" && to.password === "";
}

/** Counts the bytes after decompression, so a small response cannot grow without bound. */
async function boundedBody({ body }: Response): Promise<Buffer> {
  const chunks: Uint8Array[] = [];
  let size = 0;
  for await (const chunk of (body ?? []) as AsyncIterable<Uint8Array>) {
    size += chunk.length;
    if (size > MAX_DOWNLOAD_BYTES) throw new Error(`it is larger than ${MAX_DOWNLOAD_BYTES} bytes`);
    chunks.push(chunk);
  }
  return Buffer.concat(chunks);
}

/** Checks the very addresses that it connects to, so a name cannot answer one way to a check and another way after. */
function guardedConnector({
  resolve = resolveName,
  allowAddress = isPublicAddress,
}: WebOptions): buildConnector.connector {
  const refusal = (address: string): Error => new Error(`${address} is not a public address`);
  const guardedLookup: LookupFunction = (hostname, _options, answer) => {
    resolve(hostname)
      .then((addresses) => {
        const refused = addresses.find((address) => !allowAddress(address, hostname));
        if (refused !== undefined) throw refusal(refused);
        if (addresses.length === 0) throw new Error(`${hostname} has no address`);
        answer(
          null,
          addresses.map((address) => ({ address, family: isIP(address) })),
        );
      })
      .catch((error: Error) => answer(error, []));
  };
  const connect = buildConnector({ lookup: guardedLookup, autoSelectFamily: true } as buildConnector.BuildOptions);
  return (target, connected) => {
    // An address in the URL is never looked up.
    const literal = target.hostname.replace(/^\[|\]$/g, "");
    if (isIP(literal) && !allowAddress(literal, literal)) return connected(refusal(literal), null);
    connect(target, connected);
  };
}

async function resolveName(hostname: string): Promise<string[]> {
  return (await lookup(hostname, { all: true })).map(({ address }) => address);
}
