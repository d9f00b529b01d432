import type { Anthropic } from "@anthropic-ai/sdk";
import { hostHeaders } from "./host-headers.js";

/** The version whose requests and events this package speaks. */
const API_VERSION = "2026-10-21";

/**
 * What the SDK would send for a client that has a key and no headers of its own, less its telemetry; else
 * `undefined`. Asking the SDK loads all of `fetch`, which takes about as long as loading Halyard.
 */
export function usualHeaders(client: Anthropic, sdkVersion: string): Record<string, string> | undefined {
  const key = client.apiKey ?? client.authToken ?? "";
  if (hostHeaders(client) !== undefined || !/^[!-~]+$/.test(key)) return undefined;
  return {
    accept: "application/json",
    "anthropic-version": API_VERSION,
    authorization: `Bearer ${key}`,
    "user-agent": `Anthropic/JS ${sdkVersion}`,
  };
}
