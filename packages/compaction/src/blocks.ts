import type { BlockChange, ContentBlock, Message, ViewEdit } from "@halyard/core";

/** One edit that puts what `change` returns in the place of blocks of the messages from `from` up to `to`. */
export function changingBlocks(
  messages: readonly Message[],
  [from, to]: readonly [number, number],
  change: (block: ContentBlock) => ContentBlock | undefined,
): ViewEdit[] {
  const blocks = messages.slice(from, to).flatMap(({ content }, offset) =>
    content.flatMap((old, at): BlockChange[] => {
      const block = change(old);
      return block ? [{ at: [from + offset, at], block }] : [];
    }),
  );
  return blocks.length > 0 ? [{ type: "replace_blocks", blocks }] : [];
}

/** Every block of the messages, with the parts of tool results after their results. */
export function blocksIn(messages: readonly Message[]): ContentBlock[] {
  return messages.flatMap(({ content }) =>
    content.flatMap((block) =>
      block.type === "tool_result" && typeof block.content !== "string" ? [block, ...block.content] : block,
    ),
  );
}
