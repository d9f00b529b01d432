import { createHash } from "node:crypto";
import type { ContentBlock, Message, ModelRequest } from "@halyard/core";
import type { Scrub } from "./secrets.js";

/**
 * Writes requests for people to read and diff, without secrets: one part for the settings, and one for each
 * system section, tool and message. Signatures, cache hints and provider metadata are left out.
 */
export function requestWriter(scrub: Scrub): (request: ModelRequest, purpose: string) => string[] {
  const written = new WeakMap<object, string>();
  const once = <Item extends object>(items: readonly Item[], write: (item: Item) => string): string[] =>
    items.map((item) => {
      if (!written.has(item)) written.set(item, scrub(write(item)));
      return written.get(item) as string;
    });
  return ({ model, maxOutputTokens, thinking, effort, speed, outputSchema, system, tools, messages }, purpose) => [
    scrub(`# ${purpose}\n${json({ model, maxOutputTokens, thinking, effort, speed, outputSchema })}`),
    ...once(system, ({ name, text }) => `# system: ${name}\n${text}`),
    ...once(tools, ({ name, ...definition }) => `# tool: ${name}\n${json(definition)}`),
    ...once(messages, messageText),
  ];
}

function messageText({ role, content }: Message): string {
  return [`# ${role}`, ...content.map(blockText)].join("\n");
}

function blockText(block: ContentBlock): string {
  switch (block.type) {
    case "text":
      return block.text;
    case "thinking":
      return `[thinking] ${block.thinking}`;
    case "tool_use":
      return `[call ${block.name}] ${json(block.input)}`;
    case "tool_result": {
      const { content, is_error } = block;
      return `[${is_error ? "error" : "result"}]\n${typeof content === "string" ? content : content.map(blockText).join("\n")}`;
    }
    case "image":
    case "document": {
      const { source } = block;
      if (source.type === "text") return `[document]\n${source.data}`;
      if (source.type !== "base64") return `[${block.type}] ${json(source)}`;
      // Not hexadecimal, which would be taken for an id.
      return `[${source.media_type} ${createHash("sha256").update(source.data).digest("base64url")}]`;
    }
    default:
      return `[${block.type}]`;
  }
}

function json(value: unknown): string {
  return JSON.stringify(value, null, 2);
}
