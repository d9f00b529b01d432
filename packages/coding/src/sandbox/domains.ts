import { domainToASCII } from "node:url";
import type { ConfigLayer } from "@halyard/core";
import { matchesHost } from "@halyard/tools";
import { specifiersIn, union } from "./settings.js";

export interface Domains {
  readonly allowed: readonly string[];
  readonly denied: readonly string[];
}

export function domainsOf(layers: readonly ConfigLayer[]): Domains {
  const fromRules = (behavior: "allow" | "deny"): string[] =>
    layers
      .flatMap((layer) => specifiersIn(layer, behavior, ["WebFetch"], layers))
      .flatMap((specifier) => /^domain:\s*(.+)/.exec(specifier)?.[1] ?? []);
  return {
    allowed: [...union(layers, "network.allowedDomains"), ...fromRules("allow")],
    denied: [...union(layers, "network.deniedDomains"), ...fromRules("deny")],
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
