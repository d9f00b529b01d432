import {
  type Awaitable,
  beforeRun,
  configLayers,
  contributedPrompts,
  type Extension,
  type Handler,
  indexHandlers,
  inventory,
  isHandled,
  isRecord,
  on,
  type Point,
  promptSections,
  type RunScope,
  someLayer,
} from "@halyard/core";
import type { McpExtension, McpServerConfig, McpServerStatus, McpSettings, McpToolCall } from "@halyard/mcp";
import { expectsLateTools, tools } from "@halyard/tools";
import type { Feature, Wiring } from "../feature.js";
import {
  amount,
  anyObject,
  boolean,
  type Check,
  type Checks,
  callback,
  count,
  invalidOption,
  is,
  listOf,
  name,
  oneOf,
  positiveNumber,
  recordOf,
  shape,
  text,
  withMethods,
} from "../option-checks.js";

export interface McpOptions {
  /** By name, shaped as in .mcp.json. */
  readonly mcpServers?: Readonly<Record<string, McpServerConfig>> | undefined;
  /** How all servers are treated, wherever they are configured. */
  readonly mcp?: McpSettings | undefined;
}

const type = oneOf("stdio", "http", "streamable-http", "sse", "ws", "in_process");
const common = { type, timeout: positiveNumber, alwaysLoad: boolean };
const remote = {
  ...common,
  url: is(
    "an address such as https://example.com/mcp",
    (url) => typeof url === "string" && (url.includes("${") || (/^(http|ws)s?:/i.test(url) && URL.canParse(url))),
  ),
  headers: recordOf(text),
  headersHelper: name,
};
const grant = oneOf("authorization_code", "client_credentials");
const oauth = shape({ clientId: name, clientSecret: name, callbackPort: count, scopes: text, grant });
const server = is(
  "an MCP server, or a function that makes one",
  (value) => typeof value === "function" || (isRecord(value) && typeof value.connect === "function"),
);

const serverEntry: Check = (value, path) => {
  anyObject(value, path);
  const entry = value as Record<string, unknown>;
  if (entry.type === undefined && "url" in entry) throw invalidOption(path, 'needs a `type`: "http", "sse" or "ws"');
  type(entry.type ?? "stdio", `${path}.type`);
  switch (entry.type ?? "stdio") {
    case "stdio":
      return shape({ ...common, command: name, args: listOf(text), env: recordOf(text) }, ["command"])(entry, path);
    case "in_process":
      return shape({ ...common, server }, ["server"])(entry, path);
    default:
      return shape(entry.type === "ws" ? remote : { ...remote, oauth }, ["url"])(entry, path);
  }
};

/** Options that can name servers, themselves or in their files. */
const SUPPLIERS = ["mcpServers", "settingSources", "plugins", "agents"] as const;

export const mcp: Feature<McpOptions> = {
  checks: {
    mcpServers: recordOf(serverEntry),
    mcp: shape({
      onElicitation: callback,
      oauth: shape({
        authorize: callback,
        redirectUrl: name,
        clientMetadataUrl: name,
        credentials: withMethods("an object with `get` and `set`", "get", "set"),
      }),
      startupWaitMs: amount,
      connectTimeoutMs: positiveNumber,
      maxConnections: count,
      deferTools: oneOf(true, false, "auto"),
    } satisfies Checks<McpSettings>),
  },
  extensions(wiring) {
    const { options } = wiring;
    const isPossible = SUPPLIERS.some((option) => options[option]) || isHandled(configLayers, options.extensions ?? []);
    return isPossible ? [standIn(wiring)] : [];
  },
};

/** What `inspect` shows of each server. */
export async function mcpStatus(
  wiring: Wiring,
  run: RunScope,
  options?: { readonly connect?: boolean | undefined },
): Promise<McpServerStatus[]> {
  return hasServers(run) ? (await wiring.shared(lazyClient).load()).status(run, options) : [];
}

/** For hooks of the type `mcp_tool`. */
export async function callMcpTool(
  wiring: Wiring,
  run: RunScope,
  call: McpToolCall,
): Promise<{ text: string; isError: boolean }> {
  return (await wiring.shared(lazyClient).load()).callTool(run, call);
}

function hasServers(run: RunScope): boolean {
  return someLayer(run, ({ mcpServers }) => mcpServers !== undefined && Object.keys(mcpServers).length > 0);
}

function lazyClient({ options }: Wiring): { load(): Promise<McpExtension>; close(): Promise<void> } {
  let client: Promise<McpExtension> | undefined;
  const create = async (): Promise<McpExtension> => {
    const [{ mcpClient }, { childEnv, spawnLocal }] = await Promise.all([
      import("@halyard/mcp"),
      import("@halyard/coding"),
    ]);
    return mcpClient({ ...options.mcp, spawn: spawnLocal, environment: childEnv });
  };
  return { load: () => (client ??= create()), close: async () => (await client?.catch(() => undefined))?.close?.() };
}

/** Stands in for the MCP extension, which is loaded only for a run that has a server. */
function standIn(wiring: Wiring): Extension {
  const client = wiring.shared(lazyClient);
  const layers = [{ source: "option", mcpServers: wiring.options.mcpServers } as const];
  function forward<Args extends unknown[], Answer>(
    point: Point<(...args: Args) => Awaitable<Answer>>,
    none: Answer,
  ): Handler {
    const ask = async (args: Args): Promise<Answer> =>
      (await indexHandlers([await client.load()])(point)[0]?.(...args)) ?? none;
    return on(point, (...args) => (hasServers(args.at(-1) as RunScope) ? ask(args) : none));
  }
  return {
    name: "mcp",
    handlers: [
      ...(wiring.options.mcpServers ? [on(configLayers, () => layers)] : []),
      on(expectsLateTools, hasServers),
      forward(beforeRun, undefined),
      forward(tools, []),
      forward(promptSections, []),
      forward(contributedPrompts, []),
      forward(inventory, {}),
    ],
    close: () => client.close(),
  };
}
