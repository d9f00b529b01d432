// The Anthropic SDK's tool runner, with its option to start calls early turned on.
import Anthropic from "@anthropic-ai/sdk";
import { betaTool } from "@anthropic-ai/sdk/helpers/beta/json-schema";

export function prepare({ baseURL, apiKey, threads, model, maxTokens, maxTurns, system, tools }) {
  const { messages } = new Anthropic({ baseURL, apiKey }).beta;
  const params = {
    model,
    system,
    max_tokens: maxTokens,
    max_iterations: maxTurns,
    stream: true,
    runToolsEagerly: true,
    thread: threads ? undefined : false,
    tools: tools.map(({ name, description, schema, call }) =>
      betaTool({ name, description, inputSchema: schema, run: call }),
    ),
  };
  return async (prompt, onText) => {
    for await (const reply of messages.toolRunner({ ...params, messages: [{ role: "user", content: prompt }] })) {
      for await (const { delta } of reply) if (delta?.type === "text_delta") onText(delta.text);
    }
  };
}
