export interface ImageFacts {
  readonly mediaType: "image/png" | "image/jpeg" | "image/gif" | "image/webp";
  readonly width: number;
  readonly height: number;
}

/** What an image's header says, or `undefined` for a format that the API does not take. Only the header is decoded. */
export function imageFacts(base64: string): ImageFacts | undefined {
  const head = bytesAt(base64, 0, 30);
  const facts = head.startsWith("\xff\xd8\xff") ? jpegFacts(base64) : fixedHeaderFacts(head);
  return facts && facts.width > 0 && facts.height > 0 ? facts : undefined;
}

const PDF_PAGE = /\/Type\s*\/Page\b/g;
/** A page's drawing is a stream that states only its length and filter. Fonts and images state more. */
const PDF_DRAWING = /<<\s*(?:\/(?:Length\s+\d+(?:\s+\d+\s+R)?|Filter\s*\/\w+)\s*){1,2}>>\s*stream/g;

/** The pages that a PDF shows without being unpacked. Most compress their page tree, and then this is a little high. */
export function visiblePdfPages(base64: string): number {
  const bytes = bytesAt(base64, 0, base64.length);
  return (bytes.match(PDF_PAGE) ?? bytes.match(PDF_DRAWING))?.length ?? 0;
}

function fixedHeaderFacts(head: string): ImageFacts | undefined {
  const little = (at: number, length: number): number =>
    bigEndian(
      head
        .slice(at, at + length)
        .split("")
        .reverse()
        .join(""),
    );
  if (head.startsWith("\x89PNG")) {
    return { mediaType: "image/png", width: bigEndian(head.slice(16, 20)), height: bigEndian(head.slice(20, 24)) };
  }
  if (head.startsWith("GIF8")) return { mediaType: "image/gif", width: little(6, 2), height: little(8, 2) };
  if (!head.startsWith("RIFF")) return undefined;
  const mediaType = "image/webp";
  switch (head.slice(8, 16)) {
    case "WEBPVP8 ":
      return { mediaType, width: little(26, 2) & 0x3fff, height: little(28, 2) & 0x3fff };
    case "WEBPVP8L":
      return { mediaType, width: (little(21, 4) & 0x3fff) + 1, height: ((little(21, 4) >>> 14) & 0x3fff) + 1 };
    case "WEBPVP8X":
      return { mediaType, width: little(24, 3) + 1, height: little(27, 3) + 1 };
    default:
      return undefined;
  }
}

/** Steps from segment to segment until the one that starts the frame. */
function jpegFacts(base64: string): ImageFacts | undefined {
  for (let offset = 2; ; ) {
    const segment = bytesAt(base64, offset, 9);
    if (segment.length < 9 || segment[0] !== "\xff") return undefined;
    if (/^.[\xc0-\xc3\xc5-\xc7\xc9-\xcb\xcd-\xcf]/.test(segment)) {
      return { mediaType: "image/jpeg", width: bigEndian(segment.slice(7, 9)), height: bigEndian(segment.slice(5, 7)) };
    }
    const isPadding = segment[1] === "\xff";
    offset += isPadding ? 1 : 2 + bigEndian(segment.slice(2, 4));
  }
}

/** One character for each byte. Empty if the text is not base64. */
function bytesAt(base64: string, offset: number, length: number): string {
  const skipped = offset % 3;
  try {
    const decoded = atob(base64.slice(((offset - skipped) / 3) * 4, Math.ceil((offset + length) / 3) * 4));
    return decoded.slice(skipped, skipped + length);
  } catch {
    return "";
  }
}

function bigEndian(bytes: string): number {
  return bytes.split("").reduce((value, byte) => value * 256 + byte.charCodeAt(0), 0);
}
