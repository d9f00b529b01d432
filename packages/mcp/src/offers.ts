import type { ContributedPrompt } from "@halyard/core";
import type { AnyTool } from "@halyard/tools";
import type { Catalog } from "./catalog.js";
import type { Connection } from "./connection.js";
import type { McpSettings } from "./options.js";
import { serverPrompts } from "./prompts.js";
import { type Exposure, serverTools } from "./server-tools.js";

const MAX_LOADED_TOOLS = 40;
/** About 10,000 tokens. */
const MAX_LOADED_CHARS = 40_000;

/** Tools and prompts made from catalogs: once per agent, so that their schemas are compiled once too. */
export class Offers {
  readonly #deferTools: NonNullable<McpSettings["deferTools"]>;
  readonly #tools = new WeakMap<Catalog, Map<string, readonly AnyTool[]>>();
  readonly #prompts = new WeakMap<Catalog, readonly ContributedPrompt[]>();

  constructor({ deferTools = "auto" }: McpSettings) {
    this.#deferTools = deferTools;
  }

  /** For each connection in turn. */
  tools(connections: readonly Connection[], maxNameLength: number): (readonly AnyTool[])[] {
    const shouldDefer = this.#deferTools === "auto" ? areMany(connections) : this.#deferTools;
    return connections.map((connection) => this.#toolsOf(connection, { maxNameLength, shouldDefer }));
  }

  prompts(connection: Connection): readonly ContributedPrompt[] {
    const { catalog } = connection;
    if (!catalog) return [];
    const prompts = this.#prompts.get(catalog) ?? serverPrompts(connection, catalog);
    this.#prompts.set(catalog, prompts);
    return prompts;
  }

  #toolsOf(connection: Connection, exposure: Exposure): readonly AnyTool[] {
    const { catalog } = connection;
    if (!catalog) return [];
    const byExposure = this.#tools.get(catalog) ?? new Map<string, readonly AnyTool[]>();
    const key = JSON.stringify(exposure);
    const tools = byExposure.get(key) ?? serverTools(connection, catalog, exposure);
    this.#tools.set(catalog, byExposure.set(key, tools));
    return tools;
  }
}

function areMany(connections: readonly Connection[]): boolean {
  const tools = connections.flatMap(({ server, catalog }) => (server.config.alwaysLoad ? [] : (catalog?.tools ?? [])));
  return tools.length > MAX_LOADED_TOOLS || tools.reduce((sum, { chars }) => sum + chars, 0) > MAX_LOADED_CHARS;
}

/** What servers say about themselves, kept from posing as the harness. */
export function instructionsOf(connections: readonly Connection[]): string | undefined {
  const parts = connections.flatMap(({ server, catalog }) =>
    catalog?.instructions ? `## ${server.name}\n${catalog.instructions}` : [],
  );
  if (parts.length === 0) return undefined;
  const text = ["These MCP servers describe how to use their own tools:", ...parts].join("\n\n");
  return text.replace(/<(?=\/?system-reminder)/gi, "&lt;");
}
