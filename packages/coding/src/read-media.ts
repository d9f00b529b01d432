import { buffer, text } from "node:stream/consumers";
import type { InputBlock } from "@halyard/core";
import type { ToolContext } from "@halyard/tools";
import type { Workspace } from "./workspace.js";

const MAX_PDF_BYTES = 10 * 1024 * 1024;
const MAX_PDF_PAGES = 20;

const SIGNATURES: readonly (readonly [RegExp, string])[] = [
  [/^\x89PNG/, "image/png"],
  [/^\xff\xd8\xff/, "image/jpeg"],
  [/^GIF8[79]a/, "image/gif"],
  [/^RIFF.{4}WEBP/s, "image/webp"],
  [/^%PDF-/, "application/pdf"],
];

/** By content, because the API refuses a type that the bytes do not bear out. */
export function mediaTypeOf(bytes: Buffer): string | undefined {
  const start = bytes.toString("latin1", 0, 12);
  return SIGNATURES.find(([signature]) => signature.test(start))?.[1];
}

export function mediaBlock(path: string, bytes: Buffer, mediaType: string): InputBlock {
  const isPdf = mediaType === "application/pdf";
  if (isPdf && bytes.length > MAX_PDF_BYTES) throw tooLargeForOnce(path);
  if (isPdf && (!bytes.includes("%%EOF") || bytes.includes("/Encrypt"))) {
    throw new Error(`${path} is cut short or encrypted, so it cannot be sent whole. Try \`pages\` for its text.`);
  }
  const source = { type: "base64", media_type: mediaType, data: bytes.toString("base64") } as const;
  return isPdf ? { type: "document", source } : { type: "image", source };
}

export function tooLargeForOnce(path: string): Error {
  return new Error(`${path} is too large to send. For a PDF, give \`pages\`; for an image, make a smaller copy.`);
}

/** The text of some pages, through Poppler's pdftotext. */
export async function pdfPages(
  workspace: Workspace,
  path: string,
  pages: string,
  context: ToolContext,
): Promise<string> {
  const [first = 1, last = first] = pages.split("-").map(Number);
  if (first < 1 || last < first || last - first >= MAX_PDF_PAGES) {
    throw new Error(`\`pages\` must be a range of at most ${MAX_PDF_PAGES} pages, counted from 1, such as "3-7".`);
  }
  const args = ["-layout", "-f", String(first), "-l", String(last), path, "-"];
  const child = await workspace
    .spawn({ program: "pdftotext", args, cwd: "/", env: context.env })
    .catch((cause: unknown) => {
      throw new Error("Reading pages needs pdftotext, from Poppler. Install it, or leave out `pages`.", { cause });
    });
  context.signal.addEventListener("abort", () => void child.kill());
  const [output, errors, { code }] = await Promise.all([buffer(child.stdout), text(child.stderr), child.exited]);
  if (code !== 0) throw new Error(`pdftotext could not read ${path}: ${errors.slice(0, 500)}`);
  const texts = output.toString().split("\f").slice(0, -1);
  return texts.map((page, index) => `[Page ${first + index}]\n${page.trimEnd()}`).join("\n\n");
}
