import type { ContentBlock, Extension, ModelRequest, RunScope, View } from "@halyard/core";
import { input, on, prepare, recover } from "@halyard/core";
import { type AfterToolAnswer, type AfterToolInput, afterTool } from "@halyard/tools";
import { isWorthReferring, ReadIndex, referenceTo } from "./repeated-reads.js";

/** Makes content fit before it is first sent, since it cannot change afterwards, and mends what a provider still refuses. */
export function firstSending(): Extension {
  const indexes = new WeakMap<View, ReadIndex>();

  function referToOriginal({ call, result }: AfterToolInput, run: RunScope): Promise<AfterToolAnswer> | undefined {
    if (!call.isReadOnly || result.isError || !isWorthReferring(result.content)) return undefined;
    const index = indexes.get(run.view) ?? new ReadIndex();
    indexes.set(run.view, index);
    const original = index.original(run.view, call.tool.name, call.input, result.content);
    if (!original || !run.view.transcript.isClearable(original)) return undefined;
    return import("./archive.js").then(async ({ Archive }) => {
      // Compaction may take the original out of view one day, and the reference must still lead somewhere.
      const archive = new Archive(run);
      const handle = archive.keep(original);
      await archive.store();
      return { result: { ...result, content: referenceTo(original.tool_use_id, handle) } };
    });
  }

  return {
    name: "first-sending",
    handlers: [
      on(input, ({ content }) => {
        if (!content.some(isImage)) return undefined;
        return import("./images.js").then(async ({ fitPrompt }) => ({ content: await fitPrompt(content) }));
      }),
      on(afterTool, (finished, run) => {
        const { content } = finished.result;
        if (typeof content === "string" || !content.some(isImage)) return referToOriginal(finished, run);
        return import("./images.js").then(async ({ fitResult }) => {
          const result = await fitResult(finished.result, content);
          return referToOriginal({ ...finished, result }, run) ?? { result };
        });
      }),
      on(prepare, ({ request }, run) => {
        if (!needsMending(request, run)) return undefined;
        return import("./mending.js").then(({ mendForModel }) => mendForModel(request, run));
      }),
      on(recover, ({ failure, request }, run) => {
        if (failure.kind !== "request_too_large" && failure.kind !== "media_rejected") return undefined;
        return import("./mending.js").then(({ shedAfterFailure }) => shedAfterFailure(failure, request, run));
      }),
    ],
  };
}

function isImage(block: ContentBlock): boolean {
  if (block.type !== "tool_result") return block.type === "image";
  return typeof block.content !== "string" && block.content.some(isImage);
}

/** History is looked through only when an image has just joined it, or the model has changed. */
function needsMending({ model, messages }: ModelRequest, { view: { lastReply } }: RunScope): boolean {
  return (lastReply !== undefined && lastReply.model !== model) || (messages.at(-1)?.content.some(isImage) ?? false);
}
