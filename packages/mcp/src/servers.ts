import { type ConfigLayer, type Env, isRecord, messageOf, type RunScope } from "@halyard/core";
import type { McpServerConfig } from "./config.js";
import { expander, readEntry } from "./entry.js";
import { nameSafe } from "./names.js";
import type { McpClientOptions } from "./options.js";
import { refusalOf } from "./server-policy.js";

/** All that a connection depends on. */
export interface Server {
  readonly name: string;
  readonly tenant: string;
  readonly config: McpServerConfig;
  /** For the server's process, or its header helper. */
  readonly process: { readonly cwd: string; readonly env: Env };
}

/** The entry that won a name. */
export type Configured = {
  readonly name: string;
  readonly layer: ConfigLayer;
  readonly diagnostics: readonly string[];
} & ({ readonly server: Server } | { readonly server?: undefined; readonly status: "disabled" | "invalid" });

/** Whole entries win, from the strongest layer that has the name. Sorted by name. */
export function configuredServers(
  layers: readonly ConfigLayer[],
  run: RunScope,
  environment: McpClientOptions["environment"],
): Configured[] {
  function configure(name: string, key: string, layer: ConfigLayer): Configured {
    const entry = layer.mcpServers?.[key];
    if (isRecord(entry) && (entry.disabled === true || entry.enabled === false)) {
      return { name, layer, status: "disabled", diagnostics: [] };
    }
    // Not `view.cwd`: a server stays the same while the agent moves about.
    const cwd = run.view.setup?.cwd ?? "";
    const env = { CLAUDE_PROJECT_DIR: cwd, ...run.env, ...layer.variables };
    const diagnostics = new Set<string>();
    const expand = expander(
      () => environment(env),
      (variable) => diagnostics.add(`the variable ${variable} is not set`),
    );
    try {
      const config = readEntry(entry, expand);
      const refusal = refusalOf([name, key], config, layers);
      if (refusal) return { name, layer, status: "disabled", diagnostics: [refusal] };
      const server = { name, tenant: run.session.tenant, config, process: { cwd, env } };
      return { name, layer, server, diagnostics: [...diagnostics] };
    } catch (error) {
      return { name, layer, status: "invalid", diagnostics: [messageOf(error), ...diagnostics] };
    }
  }

  const byName = new Map<string, Configured>();
  const byPrefix = new Map<string, string>();
  for (const layer of layers) {
    for (const [key, entry] of Object.entries(layer.mcpServers ?? {})) {
      const name = layer.plugin === undefined ? key : `plugin:${layer.plugin}:${key}`;
      if (entry === undefined || byName.has(name)) continue;
      const rival = byPrefix.get(nameSafe(name));
      if (rival === undefined) {
        byPrefix.set(nameSafe(name), name);
        byName.set(name, configure(name, key, layer));
      } else {
        const diagnostics = [`its tools would be named like those of "${rival}": rename one of the two`];
        byName.set(name, { name, layer, status: "invalid", diagnostics });
      }
    }
  }
  return [...byName.values()].sort((a, b) => (a.name < b.name ? -1 : 1));
}
