import { aroundModel, type Extension, on, type Redact, Redactor, redact } from "@halyard/core";
import { afterTool } from "@halyard/tools";

/** Keeps what `hook` removes out of the log, the store, requests and exports. The model's replies stay whole. */
export function redaction(hook: Redact): Extension {
  const redactor = new Redactor([hook]);
  return {
    name: "redaction",
    handlers: [
      on(redact, hook),
      // Before the result is cut to size, which could part a secret.
      on(afterTool, ({ result }) => {
        const { content, data } = result;
        const safe =
          typeof content === "string" ? redactor.text(content, "result") : redactor.blocks(content, "result");
        return { result: { ...result, content: safe, data: redactor.json(data, "result") } };
      }),
      // A side request's question is never logged, and may hold a fetched page or a hook's input.
      on(aroundModel, (sample, next) => {
        if (sample.purpose === "turn") return next(sample);
        const request = { ...sample.request, compaction: redactor.json(sample.request.compaction, "prompt") };
        const question = request.messages.at(-1);
        if (question?.role !== "user") return next({ ...sample, request });
        const messages = request.messages.with(-1, {
          ...question,
          content: redactor.blocks(question.content, "prompt"),
        });
        return next({ ...sample, request: { ...request, messages } });
      }),
    ],
  };
}
