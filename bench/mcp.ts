// npm run bench -- mcp
// CPU time of this process, against the bare MCP client doing the same on the same stdio server.
import { Client } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { type Agent, createAgent, defineTool } from "halyard";
import { cpuMs } from "./support/measure.js";
import { header, row } from "./support/table.js";

const SERVER = `
const inputSchema = { type: "object", properties: { chars: { type: "number", description: "How long the answer is" } } };
const tools = Array.from({ length: process.argv[1] }, (_, n) => ({ name: "tool" + n, description: "Does job " + n, inputSchema }));
require("node:readline").createInterface({ input: process.stdin }).on("line", (line) => {
  const { id, method, params } = JSON.parse(line);
  const result = method === "initialize"
    ? { protocolVersion: params.protocolVersion, capabilities: { tools: {} }, serverInfo: { name: "bench", version: "1" } }
    : method === "tools/list" ? { tools } : { content: [{ type: "text", text: "x".repeat(params?.arguments.chars) }] };
  if (id !== undefined) console.log(JSON.stringify({ jsonrpc: "2.0", id, result }));
});`;

const entry = (tools: number) => ({ command: process.execPath, args: ["-e", SERVER, String(tools)] });

const localTool = defineTool({
  name: "mcp__bench__tool0",
  description: "Does the server's job in this process",
  inputSchema: { type: "object", properties: { chars: { type: "number" } }, required: ["chars"] },
  call: ({ chars }) => "x".repeat(chars),
});

/** Each run makes `calls` calls: to a server with that many tools or, with none, to a local tool. */
function agentFor(tools: number, calls: number, chars = 0): Agent {
  let turn = 0;
  const agent = createAgent({
    ...(tools > 0 ? { mcpServers: { bench: entry(tools) } } : { tools: [localTool] }),
    permissionMode: "bypassPermissions",
    compaction: false,
    deps: {
      callModel: () => ({
        content: [
          ++turn % (calls + 1) === 0
            ? { type: "text", text: "Done." }
            : { type: "tool_use", id: `toolu_${turn}`, name: localTool.name, input: { chars } },
        ],
      }),
    },
  });
  agent.on("tool_finished", ({ isError }) => {
    if (isError) process.exitCode = 1;
  });
  return agent;
}

async function bareClient(tools: number): Promise<Client> {
  const client = new Client({ name: "bench", version: "1" });
  await client.connect(new StdioClientTransport({ ...entry(tools), maxBufferSize: 2 ** 25 }));
  await client.listTools();
  return client;
}

header("CPU ms", "Halyard", "Halyard with a local tool", "Bare client");
for (const tools of [30, 300, 3000]) {
  const connecting = await cpuMs(async () => {
    await using agent = agentFor(tools, 0);
    await agent.run("Hi");
  });
  row(
    `Connect, run and close, ${tools} tools`,
    connecting,
    undefined,
    await cpuMs(async () => (await bareClient(tools)).close()),
  );
  await using agent = agentFor(tools, 0);
  row(`A new session on a pooled server, ${tools} tools`, await cpuMs(() => agent.run("Hi")), undefined, undefined);
}
for (const [tools, calls, chars] of [
  [30, 300, 100],
  [3000, 300, 100],
  [30, 3, 1e6],
  [30, 3, 1e7],
] as const) {
  await using served = agentFor(tools, calls, chars);
  await using local = agentFor(0, calls, chars);
  const client = await bareClient(tools);
  const costs = [
    await cpuMs(() => served.run("Go")),
    await cpuMs(() => local.run("Go")),
    await cpuMs(async () => {
      for (let call = 0; call < calls; call++) await client.callTool({ name: "tool0", arguments: { chars } });
    }),
  ];
  row(`A turn with a call, ${tools} tools, ${chars} characters`, ...costs.map((cost) => cost / calls));
  await client.close();
}
