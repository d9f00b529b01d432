import { type ConfigLayer, isRecord } from "@halyard/core";
import { matchesParts, matchesWildcard } from "@halyard/tools";
import type { McpServerConfig } from "./config.js";

const ORIGIN_AND_PATH = /^([^/]+:\/\/[^/]*)(\/.*)?$/;

/** Why `deniedMcpServers` or `allowedMcpServers` keeps a server out. Each layer's lists can only restrict. */
export function refusalOf(
  names: readonly string[],
  config: McpServerConfig,
  layers: readonly ConfigLayer[],
): string | undefined {
  for (const { settings, file, source } of layers) {
    const { allowedMcpServers: allowed, deniedMcpServers: denied } = settings ?? {};
    if (rulesIn(denied).some((rule) => matches(rule, names, config))) {
      return `\`deniedMcpServers\` in ${file ?? source} lists it`;
    }
    if (allowed === undefined || allowed === null) continue;
    // Anybody can give a server any name, so a list that has commands or addresses goes by those.
    const exact = rulesIn(allowed).filter((rule) => ("url" in config ? rule.serverUrl : rule.serverCommand));
    if (!(exact.length > 0 ? exact : rulesIn(allowed)).some((rule) => matches(rule, names, config))) {
      return `\`allowedMcpServers\` in ${file ?? source} does not list it`;
    }
  }
  return undefined;
}

function rulesIn(list: unknown): Record<string, unknown>[] {
  return [list].flat().map((rule) => (isRecord(rule) ? rule : { serverName: rule }));
}

function matches(rule: Record<string, unknown>, names: readonly string[], config: McpServerConfig): boolean {
  if (typeof rule.serverUrl === "string") return "url" in config && matchesUrl(rule.serverUrl, config.url);
  if (rule.serverCommand === undefined) return names.some((name) => name === rule.serverName);
  if (!("command" in config)) return false;
  return JSON.stringify(rule.serverCommand) === JSON.stringify([config.command, ...(config.args ?? [])]);
}

/** A `*` in the host stays in the host, so that a path cannot pass for it. */
function matchesUrl(pattern: string, url: string): boolean {
  const [wanted, given] = [pattern.toLowerCase(), url.toLowerCase()];
  const [, origin, path = "/*"] = ORIGIN_AND_PATH.exec(wanted) ?? [];
  if (origin === undefined) return matchesWildcard(wanted, given);
  const [, givenOrigin = "", givenPath = ""] = ORIGIN_AND_PATH.exec(given) ?? [];
  return matchesParts(origin, givenOrigin, "/") && matchesWildcard(path, givenPath);
}
