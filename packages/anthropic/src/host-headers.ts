import { isRecord } from "@halyard/core";
import type { WireRequest } from "./wire-request.js";

/** A client's `defaultHeaders`, with those of ANTHROPIC_CUSTOM_HEADERS, in any of the shapes that the SDK takes. */
export function hostHeaders(client: object): unknown {
  const options: unknown = Reflect.get(client, "_options");
  return isRecord(options) ? options.defaultHeaders : undefined;
}

/** The betas among them, which a request's own `anthropic-beta` header would replace. */
function hostBetas(client: object): string[] {
  const given = hostHeaders(client);
  // The SDK wraps the headers once it has merged them with ANTHROPIC_CUSTOM_HEADERS.
  const headers: object = Object(isRecord(given) && given.values instanceof Headers ? given.values : given);
  const entries = Symbol.iterator in headers ? [...(headers as Iterable<[string, unknown]>)] : Object.entries(headers);
  return entries.flatMap(([name, value]) =>
    name.toLowerCase() === "anthropic-beta" ? (String(value ?? "").match(/[^,\s]+/g) ?? []) : [],
  );
}

/** With none of ours, the host's header is left to the SDK. */
export function betasFor({ betas }: WireRequest, client: object): string[] | undefined {
  return betas.length > 0 ? [...new Set([...hostBetas(client), ...betas])] : undefined;
}
