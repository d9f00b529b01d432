import type { MIMEType } from "node:util";
import { type ElementNode, htmlToMarkdown } from "@mdream/js";

/** Converting blocks the host's event loop, at this size for a fifth of a second, and for the worst of pages three. */
const MAX_HTML_CHARS = 2_000_000;
/** Each quotation or list item around a line is work, and more text, for that line. */
const MAX_INDENTS = 20;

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
  // The converter throws on a row that comes before any table, and an empty table adds no text.
  return htmlToMarkdown(`<table></table>${html}`, {
    plugins: { filter: { exclude: ["svg", "template"] } },
    hooks: [{ onNodeEnter: checkIndents }],
  });
}

function checkIndents(node: ElementNode): undefined {
  if (node.name !== "blockquote" && node.name !== "li") return;
  let indents = 0;
  for (let at: ElementNode | null | undefined = node; at; at = at.parent) {
    if (at.name === "blockquote" || at.name === "li") indents++;
  }
  if (indents > MAX_INDENTS)
    throw new Error(`The page's lists and quotations are nested more than ${MAX_INDENTS} deep.`);
}
