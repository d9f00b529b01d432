import { domainToASCII } from "node:url";
import type { ConfigLayer } from "@halyard/core";
import { matchesHost } from "@halyard/tools";
import { union } from "./settings.js";

export interface Domains {
  readonly allowed: readonly string[];
  readonly denied: readonly string[];
}

export function domainsOf(layers: readonly ConfigLayer[], byRules: Domains): Domains {
  return {
    allowed: [...union(layers, "network.allowedDomains"), ...byRules.allowed],
    denied: [...union(layers, "network.deniedDomains"), ...byRules.denied],
  };
}

const plain = (name: string): string =>
  (name.includes(":") ? name.toLowerCase() : domainToASCII(name) || name).replace(/\.(?=:\d+$|$)/, "");

/** The pattern is that of a `WebFetch` rule, which `:port` can narrow. */
export function coversHost(pattern: string, host: string, port?: number): boolean {
  const [, name = "", onlyPort] = /^(.*?)(?::(\d+))?$/s.exec(plain(pattern.trim())) ?? [];
  if (onlyPort !== undefined && Number(onlyPort) !== port) return false;
  return matchesHost(name, plain(host));
}
