import type { Ending, Extension, JsonSchema, Transition } from "@halyard/core";
import { beforeStop, input, messageOf, on, prepare, reminder, reminderBlock } from "@halyard/core";
import type { CompiledSchema, Parsed } from "./schema.js";

const REASON = "output_schema_retry";
const MAX_REASKS = 3;

/** Holds one run's final answer to a schema. It adds no tool, so the session's cached prefix is untouched. */
export function structuredOutput(schema: CompiledSchema): Extension {
  const outputSchema: JsonSchema = schema.jsonSchema;
  const instruction =
    "When the work is done, give your final answer as one JSON value and nothing else. " +
    `It must fit this JSON Schema:\n${JSON.stringify(outputSchema)}`;
  return {
    name: "structured-output",
    handlers: [
      on(input, ({ content }, { view }) =>
        view.run?.hasPrompt ? undefined : { content: [...content, reminderBlock(instruction)] },
      ),
      on(prepare, () => ({ request: { outputSchema } })),
      on(beforeStop, async ({ text }, { view }): Promise<Transition | Ending> => {
        const parsed = await parseAnswer(text, schema);
        if (parsed.problems === undefined) return { status: "completed", reason: "end_turn", output: parsed.value };
        if ((view.run?.transitions[REASON] ?? 0) >= MAX_REASKS) {
          const message = `The answer did not fit outputSchema after ${MAX_REASKS + 1} tries:\n${parsed.problems}`;
          return { status: "failed", reason: "invalid_output", message };
        }
        return {
          reason: REASON,
          append: [reminder(`That answer cannot be used:\n${parsed.problems}\n${instruction}`)],
        };
      }),
    ],
  };
}

/** A model's text as a value that fits `schema`, or what is wrong with it. */
export async function parseAnswer(text: string, schema: CompiledSchema): Promise<Parsed> {
  let value: unknown;
  try {
    value = JSON.parse(unfenced(text.trim()));
  } catch (error) {
    return { problems: `- It is not JSON: ${messageOf(error)}` };
  }
  return schema.parse(value);
}

/** Models like to put JSON in a code fence, after a sentence. */
function unfenced(text: string): string {
  const opening = /^```[a-z]*\r?\n/im.exec(text);
  const closing = text.lastIndexOf("\n```");
  return opening && closing > opening.index ? text.slice(opening.index + opening[0].length, closing) : text;
}
