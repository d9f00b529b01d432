import type { JsonSchema } from "./json.js";
import { textBlock } from "./messages.js";
import { type Sampled, sideRequest } from "./sample.js";
import type { RunScope } from "./scope.js";

export interface Question {
  readonly purpose: string;
  readonly system: string;
  readonly prompt: string;
  /** An id, or an alias such as "sonnet". Default: "haiku", the cheap one. */
  readonly model?: string | undefined;
  readonly maxOutputTokens?: number | undefined;
  readonly outputSchema?: JsonSchema | undefined;
  readonly isBackground?: boolean | undefined;
  readonly signal?: AbortSignal | undefined;
}

/** A side request that shares nothing with the conversation, and does not think where it need not. */
export function askModel(run: RunScope, question: Question): Promise<Sampled> {
  const { purpose, isBackground, outputSchema, maxOutputTokens = 1024, signal = run.signal } = question;
  const model = run.deps.resolveModel(question.model ?? "haiku", run.settings.model);
  return sideRequest(run, {
    purpose,
    isBackground,
    signal,
    request: {
      model,
      maxOutputTokens: Math.min(maxOutputTokens, run.deps.modelFacts(model).maxOutputTokens),
      thinking: { type: "disabled" },
      system: [{ name: purpose, text: question.system.toWellFormed(), isStatic: true }],
      tools: [],
      messages: [{ role: "user", content: [textBlock(question.prompt)] }],
      outputSchema,
    },
  });
}
