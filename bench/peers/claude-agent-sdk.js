// It starts the program in its own package. All that the other contestants lack is off: built-in tools, settings
// files, transcripts and telemetry.
import { createSdkMcpServer, query, tool } from "@anthropic-ai/claude-agent-sdk";
import { z } from "zod";

const exits = [];

/** Waits for the programs to exit, which is not counted against them. */
export const settle = () => Promise.all(exits);

export function prepare({ baseURL, apiKey, model, maxTurns, system, tools }) {
  const served = tools.map(({ name, description, field, isReadOnly, call }) => {
    const handle = (input) => call(input).then((text) => ({ content: [{ type: "text", text }] }));
    return tool(name, description, { [field]: z.string() }, handle, { annotations: { readOnlyHint: isReadOnly } });
  });
  const options = {
    model,
    maxTurns,
    systemPrompt: system,
    thinking: { type: "disabled" },
    includePartialMessages: true,
    tools: [],
    allowedTools: tools.map(({ name }) => `mcp__bench__${name}`),
    permissionMode: "dontAsk",
    strictMcpConfig: true,
    settingSources: [],
    settings: { autoCompactEnabled: false },
    persistSession: false,
    // This process has only the few variables that compare/sample.ts gave it.
    env: {
      ...process.env,
      ANTHROPIC_BASE_URL: baseURL,
      ANTHROPIC_API_KEY: apiKey,
      CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: "1",
    },
  };
  async function run(prompt, onText, onResult) {
    const mcpServers = { bench: createSdkMcpServer({ name: "bench", tools: served, alwaysLoad: true }) };
    for await (const { type, event, is_error, result } of query({ prompt, options: { ...options, mcpServers } })) {
      if (is_error) throw new Error(result);
      if (type === "result") onResult();
      if (event?.delta?.type === "text_delta") onText(event.delta.text);
    }
  }
  return (prompt, onText) => new Promise((resolve, reject) => exits.push(run(prompt, onText, resolve).catch(reject)));
}
