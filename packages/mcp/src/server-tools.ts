import type { Json, JsonObject, JsonSchema, RunScope } from "@halyard/core";
import type { Schema, Tool, ToolResult } from "@halyard/tools";
import type { Catalog, ListedTool } from "./catalog.js";
import type { Connection } from "./connection.js";
import { resultOf } from "./content.js";
import { exposedNames, plainName } from "./names.js";

export interface Exposure {
  readonly maxNameLength: number;
  readonly shouldDefer: boolean;
}

/** A server's tools as Halyard's. None is read-only, whatever the server says: that would be taking its word. */
export function serverTools(connection: Connection, catalog: Catalog, exposure: Exposure): Tool<JsonObject>[] {
  const { name: server, config } = connection.server;
  const originals = catalog.tools.map(({ name }) => name);
  const expose = exposedNames(server, originals, exposure.maxNameLength);
  return catalog.tools.map((listed) => {
    const name = expose(listed.name);
    const otherNames = new Set([plainName(server, listed.name), `mcp__${server}__${listed.name}`]);
    const aliases = [...otherNames].filter((other) => other !== name);
    const permission = { behavior: "ask", message: `${name} is a tool of the MCP server "${server}".` } as const;
    return {
      name,
      ...(aliases.length > 0 && { aliases }),
      description: listed.description,
      inputSchema: listed.isCostlyToCheck ? leftToServer(listed.schema) : listed.schema,
      isConcurrencySafe: listed.definition.annotations?.readOnlyHint === true,
      shouldDefer: exposure.shouldDefer && !config.alwaysLoad,
      alwaysLoad: config.alwaysLoad ?? false,
      searchHint: `${server} ${listed.name}`,
      checkPermissions: () => permission,
      call: (input, context) => callTool(connection, listed, input, context),
    };
  });
}

/** The model sees all of the schema, and any input passes. */
function leftToServer(schema: JsonSchema): Schema {
  const validate = (value: unknown): { value: unknown } => ({ value });
  return { "~standard": { version: 1, vendor: "halyard", validate, jsonSchema: { input: () => schema } } };
}

export async function callTool(
  connection: Connection,
  { name, definition, originalKeys }: ListedTool,
  input: JsonObject,
  caller: { readonly run: RunScope; readonly signal: AbortSignal; readonly progress?: (progress: Json) => void },
): Promise<ToolResult> {
  // An in-process server gets this very object, and the log holds the original.
  const entries = Object.entries(structuredClone(input));
  const params = {
    name,
    arguments: Object.fromEntries(entries.map(([key, value]) => [originalKeys.get(key) ?? key, value])),
  };
  const result = await connection.request(caller.run, caller.signal, (client, options) =>
    client.callTool(params, {
      ...options,
      toolDefinition: definition,
      onprogress: (progress) => caller.progress?.(progress),
    }),
  );
  return resultOf(result);
}
