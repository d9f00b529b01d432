import { type ContentBlock, type Message, textBlock } from "@halyard/core";

/** A message without what another provider put in it, which the API would refuse. Most are returned as they are. */
export function nativeMessage(message: Message): Message {
  if (message.role === "user" || !message.content.some((block) => "provider_data" in block)) return message;
  const content = message.content.flatMap((block): ContentBlock[] => {
    if (!("provider_data" in block)) return [block];
    const { provider_data: _, ...rest } = block;
    return block.type === "thinking" ? [] : [rest];
  });
  return { role: "assistant", content: content.length > 0 ? content : [textBlock("(no reply)")] };
}
