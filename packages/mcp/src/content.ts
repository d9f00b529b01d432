import { isDeepStrictEqual } from "node:util";
import { type InputBlock, isBlankText, type Json, textBlock } from "@halyard/core";
import { type ToolResult, toolResult } from "@halyard/tools";
import type { CallToolResult, ContentBlock, ReadResourceResult } from "@modelcontextprotocol/client";

const MAX_IMAGES = 20;
/** In base64, for the images of one result together. It is the least that a provider allows for one image. */
const MAX_IMAGE_CHARS = 5 * 1024 * 1024;
const MAX_LOGGED_DATA_CHARS = 50_000;
const MIN_REPEATED_CHARS = 64;

// By content, because the API refuses a type that the bytes do not bear out.
const IMAGE_STARTS = { iVBORw0K: "image/png", "/9j/": "image/jpeg", R0lGOD: "image/gif", UklGR: "image/webp" };
const TEXT_TYPE = /^text\/|[/+](json|xml|yaml|javascript)\b/;

/** Text is left whole, since the pipeline's budget stores what is too long. Images are bounded here. */
export function blocksOf(content: readonly ContentBlock[]): InputBlock[] {
  const images = new Set<string>();
  let imageChars = 0;

  function binary(data: string, mimeType = "unknown type"): InputBlock {
    if (TEXT_TYPE.test(mimeType)) return textBlock(Buffer.from(data, "base64").toString());
    const leftOut = (why: string): InputBlock =>
      textBlock(`[${mimeType}, ${Buffer.byteLength(data, "base64")} bytes, left out: ${why}]`);
    const mediaType = Object.entries(IMAGE_STARTS).find(([start]) => data.startsWith(start))?.[1];
    if (!mediaType || mimeType.startsWith("audio/"))
      return leftOut("only text and PNG, JPEG, GIF or WebP can be shown");
    if (images.has(data)) return leftOut("it repeats an image above");
    if (images.size >= MAX_IMAGES || imageChars + data.length > MAX_IMAGE_CHARS) {
      return leftOut(`one result holds up to ${MAX_IMAGES} images and 5 MiB of them`);
    }
    images.add(data);
    imageChars += data.length;
    // Encoding again drops the line breaks that some servers put in.
    const source = {
      type: "base64",
      media_type: mediaType,
      data: Buffer.from(data, "base64").toString("base64"),
    } as const;
    return { type: "image", source };
  }

  function convert(block: ContentBlock): InputBlock[] {
    switch (block.type) {
      case "text":
        return [textBlock(block.text)];
      case "image":
      case "audio":
        return [binary(block.data, block.mimeType)];
      case "resource_link":
        return [textBlock(`[Link to the resource ${block.uri}: ${block.description ?? block.name}]`)];
      case "resource": {
        const { resource } = block;
        const body = "text" in resource ? textBlock(resource.text) : binary(resource.blob, resource.mimeType);
        return [textBlock(`[Resource ${resource.uri}]`), body];
      }
    }
  }

  return content.flatMap(convert).filter((block) => !isBlankText(block));
}

export function resourceBlocks({ contents }: ReadResourceResult): InputBlock[] {
  return blocksOf(contents.map((resource) => ({ type: "resource", resource })));
}

/** Every part reaches the model once, whether the server sent it as content, as structured content or as both. */
export function resultOf({ content, structuredContent, isError = false }: CallToolResult): ToolResult {
  const json = structuredContent === undefined ? undefined : JSON.stringify(structuredContent);
  const isNew = json !== undefined && !content.some((block) => repeats(block, json, structuredContent));
  const payloads = content.flatMap(payloadOf).filter((data) => data.length >= MIN_REPEATED_CHARS);
  const withoutPayloads = (text: string): string =>
    payloads
      .slice(0, MAX_IMAGES)
      .reduce((rest, data) => rest.split(data).join("[binary data, given separately]"), text);
  const blocks = blocksOf(isNew ? [...content, { type: "text", text: json }] : content).map((block) =>
    block.type === "text" ? textBlock(withoutPayloads(block.text)) : block,
  );
  const [first] = blocks;
  const isLogged = json !== undefined && json.length <= MAX_LOGGED_DATA_CHARS;
  return toolResult({
    content: blocks.length > 1 || first?.type === "image" ? blocks : first?.type === "text" ? first.text : "",
    isError,
    ...(json !== undefined && {
      [isLogged ? "data" : "unloggedData"]: { structuredContent: structuredContent as Json },
    }),
  });
}

function payloadOf(block: ContentBlock): string[] {
  if (block.type === "image" || block.type === "audio") return [block.data];
  return block.type === "resource" && "blob" in block.resource ? [block.resource.blob] : [];
}

function repeats(block: ContentBlock, json: string, value: unknown): boolean {
  if (block.type !== "text") return false;
  // Servers wrap a plain answer in an object of one member, since structured content had to be an object.
  const members = Object.values(value ?? {});
  if (block.text === json || (members.length === 1 && members[0] === block.text)) return true;
  try {
    return isDeepStrictEqual(JSON.parse(block.text), value);
  } catch {
    return false;
  }
}
