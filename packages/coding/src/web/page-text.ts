import type { MIMEType } from "node:util";
import { NodeHtmlMarkdown } from "node-html-markdown";

/** Converting blocks the host's event loop, for about a second at this size. */
const MAX_HTML_CHARS = 2_000_000;

/** A response as text, with HTML turned into Markdown. Throws for what is not text. */
export function pageText(bytes: Buffer, type: MIMEType): string {
  if (type.type !== "text" && !/json|xml|javascript|yaml|toml/.test(type.subtype)) {
    throw new Error(`It is ${type.essence}, which cannot be shown as text.`);
  }
  const text = new TextDecoder(type.params.get("charset") ?? undefined).decode(bytes);
  if (!type.subtype.includes("html")) return text;
  const markdown = toMarkdown(text.slice(0, MAX_HTML_CHARS));
  return text.length > MAX_HTML_CHARS
    ? `${markdown}\n\n[The page's HTML past ${MAX_HTML_CHARS} characters is left out.]`
    : markdown;
}

function toMarkdown(html: string): string {
  try {
    return NodeHtmlMarkdown.translate(html, { ignore: ["svg", "template"], maxConsecutiveNewlines: 2 });
  } catch (cause) {
    throw new Error("The page's HTML is nested too deeply to convert.", { cause });
  }
}
