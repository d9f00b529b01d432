import { Agent } from "@earendil-works/pi-agent-core";
import { createModels } from "@earendil-works/pi-ai";
import { anthropicProvider } from "@earendil-works/pi-ai/providers/anthropic";

export function prepare({ baseURL, apiKey, threads, model, maxTokens, system, tools }) {
  const registry = createModels();
  registry.setProvider(anthropicProvider());
  const entry = registry.getModel("anthropic", model);
  const initialState = {
    systemPrompt: system,
    model: { ...entry, baseUrl: baseURL, maxTokens, compat: { ...entry.compat, supportsMessageThreads: threads } },
    tools: tools.map(({ name, description, schema, call }) => ({
      name,
      description,
      label: name,
      parameters: schema,
      execute: (_, input) => call(input).then((text) => ({ content: [{ type: "text", text }], details: {} })),
    })),
  };
  const streamFn = (...args) => registry.streamSimple(...args);
  return async (prompt, onText) => {
    // pi keeps a thread only for a session with an id.
    const sessionId = threads ? crypto.randomUUID() : undefined;
    const agent = new Agent({ initialState, streamFn, sessionId, getApiKey: () => apiKey });
    agent.subscribe(({ assistantMessageEvent: event }) => {
      if (event?.type === "text_delta") onText(event.delta);
    });
    await agent.prompt(prompt);
    if (agent.state.errorMessage) throw new Error(agent.state.errorMessage);
  };
}
