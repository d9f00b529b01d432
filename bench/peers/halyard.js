// The built package, with its defaults.
import { createAgent, defineTool } from "../../dist/index.js";

export function prepare({ baseURL, apiKey, threads, model, maxTokens, maxTurns, system, tools }) {
  const agent = createAgent({
    anthropic: { baseURL, apiKey },
    threads,
    model,
    maxTurns,
    maxOutputTokens: maxTokens,
    systemPrompt: system,
    tools: tools.map(({ name, description, schema, isReadOnly, call }) =>
      defineTool({ name, description, inputSchema: schema, isReadOnly, call }),
    ),
  });
  return async (prompt, onText) => {
    for await (const event of agent.stream(prompt)) if (event.type === "text_delta") onText(event.text);
  };
}
