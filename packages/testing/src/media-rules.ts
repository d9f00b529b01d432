import { imageFacts, type ModelFacts } from "@halyard/core";
import { blocksOf, InvalidRequest, type WireBlock, type WireBody } from "./wire.js";

const MAX_IMAGE_BASE64_CHARS = 10 * 1024 * 1024;
/** The lowest of the limits that have been published. Only media counts towards it here. */
const MAX_REQUEST_BYTES = 32 * 1024 * 1024;
const MAX_IMAGES_OF_ANY_SIZE = 20;

/** Throws `InvalidRequest` for images that are not what they claim, or too large, or too many. */
export function checkMedia({ messages }: WireBody, facts: ModelFacts): void {
  const media = messages.flatMap(({ content }, index) => mediaIn(blocksOf(content), `messages.${index}`));
  if (media.reduce((sum, { data }) => sum + (data?.length ?? 0), 0) > MAX_REQUEST_BYTES) {
    throw new InvalidRequest("Request exceeds the maximum size", { status: 413, type: "request_too_large" });
  }
  const images = media.filter(({ type }) => type === "image");
  const maxImages = facts.contextWindow > 200_000 ? 600 : 100;
  if (images.length > maxImages) throw new InvalidRequest(`Too many images: ${images.length} > ${maxImages} maximum`);

  const maxEdge = images.length > MAX_IMAGES_OF_ANY_SIZE ? 2000 : 8000;
  const tooLarge = images.filter(({ path, data, mediaType }) => {
    if (data === undefined) return false;
    if (data.length > MAX_IMAGE_BASE64_CHARS)
      throw new InvalidRequest(`${path}.image.source.base64: image exceeds 10 MB maximum`);
    const image = imageFacts(data);
    if (image && image.mediaType === mediaType) return Math.max(image.width, image.height) > maxEdge;
    const details = { error_code: "media_processing_failed", paths: [path] };
    throw new InvalidRequest(`${path}: Could not process image as ${mediaType}`, { details });
  });
  if (tooLarge.length === 0) return;
  const details = { error_code: "image_dimensions_too_large", paths: tooLarge.map(({ path }) => path) };
  throw new InvalidRequest(`At least one of the image dimensions exceeds ${maxEdge} pixels`, { details });
}

interface Media {
  readonly type: string;
  readonly path: string;
  readonly data?: string;
  readonly mediaType?: string;
}

function mediaIn(blocks: readonly WireBlock[], parent: string): Media[] {
  return blocks.flatMap((block, at): Media[] => {
    if (block.type === "tool_result") return mediaIn(blocksOf(block.content), `${parent}.content.${at}`);
    if (block.type !== "image" && block.type !== "document") return [];
    const { type, source } = block;
    return [
      {
        type,
        path: `${parent}.content.${at}`,
        ...(source.type === "base64" && { data: source.data, mediaType: source.media_type }),
      },
    ];
  });
}
