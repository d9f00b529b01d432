import type { Compacted } from "./entries.js";
import { type ContentBlock, isThinking, type Message, type ResultBlock, type TextBlock } from "./messages.js";
import type { ServerClearing } from "./model.js";

/** A message, a block of it and, inside a tool result, a part of that. */
export type BlockPlace = readonly [message: number, block: number, part?: number];

/** One change to the history that the model sees. Indexes refer to the view just before the edit. */
export type ViewEdit = {
  /** `expand` takes it back. */
  readonly isReversible?: boolean;
} & (
  | /** Puts `messages` in the place of those from `from` up to, and not including, `to`. */
  { readonly type: "replace"; readonly from: number; readonly to: number; readonly messages: readonly Message[] }
  /** Removes whole rounds. A note on them joins the user's message before. */
  | { readonly type: "cut"; readonly from: number; readonly to: number; readonly note?: TextBlock | undefined }
  | { readonly type: "replace_blocks"; readonly blocks: readonly BlockChange[] }
  /** Removes all thinking from message `from` on, or only up to `to`. */
  | { readonly type: "drop_thinking"; readonly from: number; readonly to?: number }
  /** History stays whole, and requests ask the server to clear old results. `null` ends that. */
  | { readonly type: "server_clearing"; readonly clearing: ServerClearing | null }
  /** Takes back every reversible edit whose messages are still in view. */
  | { readonly type: "expand" }
);

export interface BlockChange {
  readonly at: BlockPlace;
  readonly block: ContentBlock;
}

/** Told of each message that an edit makes, and of those that it stands for. */
type OnDerived = (made: Message, sources: readonly Message[]) => void;

/** Untouched messages keep their identity, which is what adapters cache by. */
export function applyEdit(messages: readonly Message[], edit: ViewEdit, onDerived?: OnDerived): Message[] {
  const derive = (source: Message, content: readonly ContentBlock[], absorbed: readonly Message[] = []): Message => {
    const made = { role: source.role, content };
    onDerived?.(made, [source, ...absorbed]);
    return made;
  };
  const edited = messages.slice();
  switch (edit.type) {
    case "replace":
      return messages.slice(0, edit.from).concat(edit.messages, messages.slice(edit.to));
    case "cut": {
      const removed = edited.splice(edit.from, edit.to - edit.from);
      const before = messages[edit.from - 1];
      if (edit.note && before) edited[edit.from - 1] = derive(before, [...before.content, edit.note], removed);
      return edited;
    }
    case "replace_blocks":
      for (const { at, block } of edit.blocks) {
        const message = edited[at[0]];
        if (message) edited[at[0]] = derive(message, withBlock(message.content, at, block));
      }
      return edited;
    case "drop_thinking":
      return messages.flatMap((message, index) => {
        if (index < edit.from || index >= (edit.to ?? Infinity) || !message.content.some(isThinking)) return message;
        const content = message.content.filter((block) => !isThinking(block));
        return content.length > 0 ? derive(message, content) : [];
      });
    case "server_clearing":
    case "expand":
      // These act on what the transcript keeps beside its messages.
      return edited;
  }
}

function withBlock(
  content: readonly ContentBlock[],
  [, at, part]: BlockPlace,
  block: ContentBlock,
): Message["content"] {
  const outer = content[at];
  // Like a message that is not there, a block or a part that is not there has nothing to replace.
  if (!outer) return content;
  if (part === undefined || outer.type !== "tool_result" || typeof outer.content === "string") {
    return content.with(at, block);
  }
  if (!outer.content[part]) return content;
  return content.with(at, { ...outer, content: outer.content.with(part, block as ResultBlock) });
}

/** The entry that brings back what compaction has collapsed. No thinking is valid across that change. */
export function undoCollapse(): Compacted {
  const edits: ViewEdit[] = [{ type: "expand" }, { type: "drop_thinking", from: 0 }];
  return { type: "compacted", level: "undo_collapse", trigger: "manual", edits };
}
