import { isThinking, type Message } from "./messages.js";

/** One change to the history that the model sees. Indexes refer to the view just before the edit. */
export type ViewEdit =
  /** Puts `messages` in the place of those from `from` up to, and not including, `to`. */
  | { readonly type: "replace"; readonly from: number; readonly to: number; readonly messages: readonly Message[] }
  /** Removes all thinking from message `from` on. */
  | { readonly type: "drop_thinking"; readonly from: number };

/** Untouched messages keep their identity, which is what adapters cache by. */
export function applyEdit(messages: readonly Message[], edit: ViewEdit): Message[] {
  switch (edit.type) {
    case "replace":
      return messages.slice(0, edit.from).concat(edit.messages, messages.slice(edit.to));
    case "drop_thinking":
      return messages.flatMap((message, index) => (index < edit.from ? message : withoutThinking(message)));
  }
}

function withoutThinking(message: Message): Message[] {
  if (!message.content.some(isThinking)) return [message];
  const content = message.content.filter((block) => !isThinking(block));
  return content.length > 0 ? [{ role: message.role, content }] : [];
}
