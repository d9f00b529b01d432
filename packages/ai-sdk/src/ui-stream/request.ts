import { AgentError, type ApprovalAnswer, type InputBlock, isRecord, promptBlocks, textBlock } from "@halyard/core";

/** What one POST of `useChat` asks for. `id` is the chat's. */
export type ChatRequest = { readonly id: string } & (
  | { readonly type: "prompt"; readonly prompt: readonly InputBlock[]; readonly requestId: string }
  | {
      readonly type: "answers";
      readonly answers: readonly { readonly approvalId: string; readonly answer: ApprovalAnswer }[];
      /** The run that asked, and how much of it the browser has. */
      readonly runId: string;
      readonly after: number;
    }
);

type Part = Record<string, unknown>;

const IMAGE_TYPES = ["image/png", "image/jpeg", "image/gif", "image/webp"];

/** Reads the JSON body that `useChat` posts. Only one message counts: the history is the log's, not the browser's. */
export function readChatRequest(body: unknown): ChatRequest {
  const { id, messages, messageId, trigger } = isRecord(body) ? body : ({} as Part);
  if (typeof id !== "string" || id === "" || !Array.isArray(messages)) refuse("It needs an `id` and `messages`.");
  const message: unknown = messageId ? messages.findLast((one) => one?.id === messageId) : messages.at(-1);
  if (trigger === "regenerate-message" || (messageId && isRecord(message) && message.role === "user")) {
    refuse("A session's history cannot be edited or regenerated. Send a new message, or fork the session.");
  }
  if (!isRecord(message) || typeof message.id !== "string" || !Array.isArray(message.parts)) {
    refuse("Its message needs an `id` and `parts`.");
  }
  const parts = message.parts.filter(isRecord);
  if (message.role === "user") {
    return { id, type: "prompt", prompt: promptBlocks(parts.flatMap(blocksOf)), requestId: message.id };
  }

  const answers = parts.filter(({ state }) => state === "approval-responded").map(answerOf);
  if (answers.length === 0) refuse("Its message is neither the user's nor one with an answer to an approval.");
  const after = isRecord(message.metadata) ? message.metadata.seq : undefined;
  if (typeof after !== "number") refuse("Its message has lost `metadata.seq`.");
  return { id, type: "answers", answers, runId: message.id, after };
}

function answerOf({ approval }: Part): { approvalId: string; answer: ApprovalAnswer } {
  if (!isRecord(approval) || typeof approval.id !== "string" || typeof approval.approved !== "boolean") {
    refuse("An answer needs `approval.id`, and `approval.approved` as true or false.");
  }
  const message = typeof approval.reason === "string" ? approval.reason : undefined;
  return { approvalId: approval.id, answer: approval.approved ? { behavior: "allow" } : { behavior: "deny", message } };
}

function blocksOf({ type, text, url, mediaType, filename }: Part): InputBlock[] {
  if (type === "text") return [textBlock(typeof text === "string" ? text : refuse("A text part needs `text`."))];
  if (type !== "file") return [];
  if (typeof url !== "string" || typeof mediaType !== "string") refuse("A file needs a `url` and a `mediaType`.");

  const header = /^data:[^,]*;base64,/.exec(url)?.[0];
  const data = header && url.slice(header.length);
  const document = { type: "document", ...(typeof filename === "string" && { title: filename }) } as const;
  if (data && mediaType.startsWith("text/")) {
    const decoded = Buffer.from(data, "base64").toString();
    return [{ ...document, source: { type: "text", media_type: "text/plain", data: decoded } }];
  }
  const isImage = IMAGE_TYPES.includes(mediaType);
  if (!isImage && mediaType !== "application/pdf") {
    refuse(`A file must be a PNG, JPEG, GIF, WebP or PDF, or uploaded text, not ${JSON.stringify(mediaType)}.`);
  }
  if (!data && !url.startsWith("https://")) refuse("A file's `url` must be base64 data, or start with https://.");
  const source = data ? ({ type: "base64", media_type: mediaType, data } as const) : ({ type: "url", url } as const);
  return [isImage ? { type: "image", source } : { ...document, source }];
}

function refuse(problem: string): never {
  throw new AgentError("invalid_prompt", `This chat request cannot be served. ${problem}`);
}
