import { createAnthropic } from "@ai-sdk/anthropic";
import { isStepCount, ToolLoopAgent, tool } from "ai";
import { z } from "zod";

export function prepare({ baseURL, apiKey, model, maxTokens, maxTurns, system, tools }) {
  const provider = createAnthropic({ apiKey, baseURL: `${baseURL}/v1` });
  const named = tools.map(({ name, description, field, call }) => [
    name,
    tool({ description, inputSchema: z.object({ [field]: z.string() }), execute: call }),
  ]);
  const agent = new ToolLoopAgent({
    model: provider(model),
    tools: Object.fromEntries(named),
    instructions: system,
    maxOutputTokens: maxTokens,
    stopWhen: isStepCount(maxTurns),
  });
  return async (prompt, onText) => {
    const { stream } = await agent.stream({ prompt });
    for await (const part of stream) {
      if (part.type === "error") throw part.error;
      if (part.type === "text-delta") onText(part.text);
    }
  };
}
