import {
  AgentError,
  type ImageBlock,
  type InputBlock,
  imageFacts,
  messageOf,
  type ResultBlock,
  textBlock,
} from "@halyard/core";
import type { ToolResult } from "@halyard/tools";
import type Sharp from "sharp";

/** The limit once a request holds more than 20 images. An image cannot change later, so it is applied at once. */
export const SAFE_EDGE_PIXELS = 2000;
const MAX_EDGE_PIXELS = 8000;
/** Bedrock's and Vertex's limit, and the first party's. */
const SAFE_BASE64_CHARS = 5 * 1024 * 1024;
const MAX_BASE64_CHARS = 10 * 1024 * 1024;

/** Throws `invalid_prompt` for an image that cannot be sent. */
export function fitPrompt(content: readonly InputBlock[]): Promise<InputBlock[]> {
  return Promise.all(
    content.map(async (block, index) => {
      if (block.type !== "image") return block;
      return fitImage(block).catch((cause: unknown) => {
        throw new AgentError(
          "invalid_prompt",
          `The image at index ${index} of the prompt cannot be sent: ${messageOf(cause)}`,
          { cause },
        );
      });
    }),
  );
}

/** An image that cannot be sent becomes a note, so that the rest of the result is kept. */
export async function fitResult(result: ToolResult, blocks: readonly ResultBlock[]): Promise<ToolResult> {
  const refusal = (error: unknown): ResultBlock => textBlock(`[An image cannot be shown: ${messageOf(error)}]`);
  const content = await Promise.all(
    blocks.map(async (block) => (block.type === "image" ? fitImage(block).catch(refusal) : block)),
  );
  const isAllRefused = content.every((block, index) => block.type === "text" && blocks[index]?.type === "image");
  return { ...result, content, isError: result.isError || isAllRefused };
}

/** Goes by the bytes, whatever the block says that they are. */
async function fitImage(block: ImageBlock): Promise<ImageBlock> {
  if (block.source.type !== "base64") return block;
  const bytes = Buffer.from(block.source.data.replace(/^data:[^,]*,/, ""), "base64");
  const data = bytes.toString("base64");
  const facts = imageFacts(data);
  const withData = (mediaType: string, base64: string): ImageBlock => ({
    ...block,
    source: { type: "base64", media_type: mediaType, data: base64 },
  });
  const edge = facts ? Math.max(facts.width, facts.height) : Infinity;
  if (facts && edge <= SAFE_EDGE_PIXELS && data.length <= SAFE_BASE64_CHARS) return withData(facts.mediaType, data);

  const sharp = await import("sharp").then(
    (module) => module.default,
    () => undefined,
  );
  if (sharp) {
    const { data: shrunk, info } = await shrink(sharp, bytes).catch((cause: unknown) => {
      throw new Error(`its bytes are not a readable image (${messageOf(cause)}).`, { cause });
    });
    return withData(`image/${info.format}`, shrunk.toString("base64"));
  }
  if (!facts) throw new Error("its bytes are not PNG, JPEG, GIF or WebP.");
  if (edge <= MAX_EDGE_PIXELS && data.length <= MAX_BASE64_CHARS) return withData(facts.mediaType, data);
  throw new Error(
    `it is ${facts.width}×${facts.height} pixels and ${(data.length / 2 ** 20).toFixed(1)} MB as base64, over the limit of ` +
      `${MAX_EDGE_PIXELS} pixels or 10 MB. Make a smaller copy, or install sharp to have images shrunk.`,
  );
}

/** PNG keeps the text of a screenshot sharp. JPEG is for photographs, and for what PNG leaves too large. */
async function shrink(sharp: typeof Sharp, bytes: Buffer): Promise<{ data: Buffer; info: { format: string } }> {
  const image = sharp(bytes)
    .rotate()
    .resize(SAFE_EDGE_PIXELS, SAFE_EDGE_PIXELS, { fit: "inside", withoutEnlargement: true });
  if ((await image.metadata()).format !== "jpeg") {
    const png = await image.clone().png().toBuffer({ resolveWithObject: true });
    if (png.data.length * (4 / 3) <= SAFE_BASE64_CHARS) return png;
  }
  return image.flatten({ background: "white" }).jpeg({ quality: 80 }).toBuffer({ resolveWithObject: true });
}
