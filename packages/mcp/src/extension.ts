import {
  abortable,
  beforeRun,
  contributedPrompts,
  type Extension,
  haveSameItems,
  inventory,
  type JsonObject,
  on,
  type PromptSection,
  promptSections,
  type RunScope,
  textOf,
} from "@halyard/core";
import { type AnyTool, dispatched, expectsLateTools, tools } from "@halyard/tools";
import { nameSafe, plainName } from "./names.js";
import { instructionsOf, Offers } from "./offers.js";
import type { McpClientOptions } from "./options.js";
import { ConnectionPool } from "./pool.js";
import { resourceTools } from "./resource-tools.js";
import { RunServers } from "./run-servers.js";
import { callTool } from "./server-tools.js";
import type { McpServerStatus } from "./status.js";

export interface McpToolCall {
  readonly server: string;
  /** By the server's own name. */
  readonly tool: string;
  readonly input: JsonObject;
  readonly signal?: AbortSignal | undefined;
}

export interface McpExtension extends Extension {
  /** Outside a run, no server is started unless `connect` is set. */
  status(run: RunScope, options?: { readonly connect?: boolean | undefined }): Promise<McpServerStatus[]>;
  /** For the host's own calls, such as those of hooks: nobody is asked. */
  callTool(run: RunScope, call: McpToolCall): Promise<{ text: string; isError: boolean }>;
}

/** Connects to the `mcpServers` of a run's configuration layers, and offers what they have. */
export function mcpClient(options: McpClientOptions): McpExtension {
  const pool = new ConnectionPool(options);
  const offers = new Offers(options);
  const serversOf = (run: RunScope): RunServers => run.local(pool, () => new RunServers(run, pool, options));
  const forResources = resourceTools((run) => serversOf(run).connections());

  function connect(run: RunScope): undefined {
    serversOf(run).mayConnect = true;
    serversOf(run).connections();
  }

  /** A call from before a restart, perhaps approved, would find no tool while its server is still starting. */
  async function connectForOpenCalls(run: RunScope): Promise<undefined> {
    connect(run);
    const names = run.view.openCalls.map((call) => dispatched(call).name);
    const needed = serversOf(run)
      .connections()
      .filter(({ server, catalog }) => !catalog && names.some((name) => name.startsWith(plainName(server.name, ""))));
    await abortable(Promise.all(needed.map((connection) => connection.attempted())), run.signal);
  }

  async function toolsOf(run: RunScope): Promise<readonly AnyTool[]> {
    const servers = serversOf(run);
    const connections = await servers.settled();
    for (const connection of servers.mayConnect ? connections : []) connection.revive();
    const catalogs = connections.map(({ catalog }) => catalog);
    const last = run.local(offers, () => ({ catalogs: [] as unknown[], tools: [] as readonly AnyTool[] }));
    if (haveSameItems(catalogs, last.catalogs)) return last.tools;

    const byName = new Map<string, AnyTool>();
    const lists = offers.tools(connections, run.deps.modelFacts(run.settings.model).maxToolNameLength);
    for (const [index, { server }] of connections.entries()) {
      for (const tool of lists[index] ?? []) {
        // "a" with a tool "b__c" meets "a__b" with a tool "c". The later is the one that the name points to.
        if (byName.has(tool.name)) servers.warn(server.name, `${tool.name} hides a tool of another server`);
        byName.set(tool.name, tool);
      }
    }
    last.catalogs = catalogs;
    last.tools = [...byName.values(), ...(catalogs.some((catalog) => catalog?.hasResources) ? forResources : [])];
    return last.tools;
  }

  const sections: PromptSection[] = [
    {
      name: "MCP server instructions",
      placement: "reminder",
      refresh: "turn",
      render: async (run) => instructionsOf(await serversOf(run).settled()),
    },
  ];

  return {
    name: "mcp",
    handlers: [
      on(beforeRun, ({ isResumed }, run) => (isResumed ? connectForOpenCalls(run) : connect(run))),
      on(tools, toolsOf),
      on(expectsLateTools, (run) => serversOf(run).connections().length > 0),
      on(promptSections, () => sections),
      on(contributedPrompts, async (run) => (await serversOf(run).settled()).flatMap((one) => offers.prompts(one))),
      on(inventory, (run) => ({
        servers: serversOf(run)
          .connections()
          .map(({ server }) => server.name),
      })),
    ],
    close: () => pool.close(),
    status(run, { connect: shouldConnect } = {}) {
      if (shouldConnect) connect(run);
      return serversOf(run).status();
    },
    async callTool(run, { server, tool, input, signal = run.signal }) {
      connect(run);
      const connections = await serversOf(run).settled();
      const connection = connections.find((one) => nameSafe(one.server.name) === nameSafe(server));
      const listed = connection?.catalog?.tools.find(({ name }) => name === tool);
      if (!connection || !listed) throw new Error(`No connected MCP server "${server}" has a tool "${tool}".`);
      const { content, isError } = await callTool(connection, listed, input, { run, signal });
      return { text: textOf(content, "\n"), isError };
    },
  };
}
