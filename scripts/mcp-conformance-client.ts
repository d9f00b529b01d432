// The client that the MCP conformance suite drives: an agent whose model calls each of the server's tools.
// docs/mcp.md says how to run it.
import { createAgent } from "halyard";
import { callsTool, says, scriptedModel } from "halyard/testing";

const { MCP_CONFORMANCE_SCENARIO: scenario = "", MCP_CONFORMANCE_CONTEXT: context = "{}" } = process.env;
const { client_id: clientId, client_secret: clientSecret } = JSON.parse(context) as Record<string, string | undefined>;
const grant = scenario.includes("client-credentials") ? "client_credentials" : undefined;

const model = scriptedModel(({ request, index }) => {
  const tool = request.tools?.filter(({ name }) => name.startsWith("mcp__"))[index];
  return tool ? callsTool(tool.name, tool.name.endsWith("add_numbers") ? { a: 2, b: 3 } : {}) : says("Done.");
});

const agent = createAgent({
  deps: model.deps,
  canUseTool: () => ({ behavior: "allow" }),
  mcpServers: { suite: { type: "http", url: process.argv.at(-1) ?? "", oauth: { clientId, clientSecret, grant } } },
  mcp: {
    startupWaitMs: 20_000,
    onElicitation: () => ({ action: "accept" }),
    oauth: {
      clientMetadataUrl: "https://conformance-test.local/client-metadata.json",
      // The suite's sign-in page redirects at once.
      authorize: async ({ url }) => (await fetch(url, { redirect: "manual" })).headers.get("location") ?? "",
    },
  },
});
agent.on("warning", ({ message }) => void process.stderr.write(`${message}\n`));
await agent.run("Call each tool.");
await agent.close();
