import { messageOf, type RunScope } from "@halyard/core";
import { type AnyTool, defineTool, type ToolContext, withholdTool } from "@halyard/tools";
import type { Connection } from "./connection.js";
import { resourceBlocks } from "./content.js";
import { plainName } from "./names.js";

const SERVER = { type: "string", description: "The name of the MCP server" } as const;

/** The two tools through which the resources of all servers are reached. */
export function resourceTools(connectionsOf: (run: RunScope) => readonly Connection[]): AnyTool[] {
  function serversFor(name: string | undefined, run: RunScope): Connection[] {
    const all = connectionsOf(run).filter(
      (connection) => connection.catalog?.hasResources && !isDenied(connection, run),
    );
    const chosen = all.filter(({ server }) => name === undefined || server.name === name);
    if (chosen.length > 0) return chosen;
    const names = all.map(({ server }) => server.name).join(", ") || "none";
    throw new Error(`No MCP server${name ? ` named "${name}"` : ""} has resources. Those that do: ${names}.`);
  }

  /** A rule that hides all the tools of a server covers its resources too. */
  function isDenied({ server }: Connection, run: RunScope): boolean {
    const standIn = { ...read, name: plainName(server.name, read.name) };
    return run.handlers(withholdTool).some((withholds) => withholds(standIn, run));
  }

  const list = defineTool({
    name: "ListMcpResourcesTool",
    description:
      "Lists the resources that MCP servers offer, such as files, records and documents, and the URI templates " +
      "that reach more of them. Read one with ReadMcpResourceTool. Leave out `server` to ask them all.",
    inputSchema: { type: "object", properties: { server: SERVER } },
    isReadOnly: true,
    touches: ({ server }) => ({ subject: server }),
    call: ({ server }, context) => Promise.all(serversFor(server, context.run).map((one) => listingOf(one, context))),
  });

  const read: AnyTool = defineTool({
    name: "ReadMcpResourceTool",
    description:
      "Reads a resource from an MCP server. The URI comes from ListMcpResourcesTool, from a template that you " +
      "have filled in, or from a link in a tool's result.",
    inputSchema: {
      type: "object",
      properties: { server: SERVER, uri: { type: "string" } },
      required: ["server", "uri"],
    },
    isReadOnly: true,
    touches: ({ server }) => ({ subject: server }),
    // The URI goes to the server, and may name a file that the Read rules protect.
    checkPermissions: ({ server }) => ({ behavior: "ask", message: `It reads from the MCP server "${server}".` }),
    renderToolUseMessage: ({ server, uri }) => `${server}: ${uri}`,
    async call({ server, uri }, { run, signal }) {
      const [connection] = serversFor(server, run) as [Connection];
      const result = await connection.request(run, signal, (client, options) =>
        client.readResource({ uri }, { ...options, cacheMode: "bypass" }),
      );
      return resourceBlocks(result);
    },
  });

  return [list, read];
}

async function listingOf(connection: Connection, { run, signal }: ToolContext): Promise<object> {
  const server = connection.server.name;
  try {
    return await connection.request(run, signal, async (client, options) => {
      const [{ resources }, templates] = await Promise.all([
        client.listResources(undefined, options),
        // Many servers with resources lack this method.
        client.listResourceTemplates(undefined, options).catch(() => undefined),
      ]);
      return {
        server,
        resources: resources.map(({ uri, name, description, mimeType }) => ({ uri, name, description, mimeType })),
        templates: templates?.resourceTemplates.map(({ uriTemplate, name, description }) => ({
          uriTemplate,
          name,
          description,
        })),
      };
    });
  } catch (error) {
    signal.throwIfAborted();
    return { server, error: messageOf(error) };
  }
}
