export { toUIMessages } from "./messages.js";
export type { ChatData, ChatMessage, ChatMetadata, ChatToolOutput } from "./protocol.js";
export { type ChatRequest, readChatRequest } from "./request.js";
export { toUIMessageStreamResponse, type UIStreamOptions } from "./response.js";
export { type ChatResponseOptions, chatResponse, resumeChatResponse } from "./routes.js";
