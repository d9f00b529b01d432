import hljs from "highlight.js/lib/index.js";
import type { Range } from "./diff.js";

const MAX_HIGHLIGHTED_CHARS = 20_000;
const ENTITIES: Readonly<Record<string, string>> = { amp: "&", lt: "<", gt: ">", quot: '"', "#x27": "'", "#39": "'" };

export interface Span {
  readonly text: string;
  /** highlight.js's name for what it is, such as "keyword". */
  readonly scope?: string | undefined;
  readonly isMarked?: boolean;
}

/** highlight.js and marked both give text that is escaped for HTML. */
export function unescaped(html: string): string {
  return html.replace(
    /&(\w+|#\w+);/g,
    (whole, name: string) => (Object.hasOwn(ENTITIES, name) && ENTITIES[name]) || whole,
  );
}

/** `language` is a name or a file extension. */
export function highlight(text: string, language: string): Span[] {
  if (text.length > MAX_HIGHLIGHTED_CHARS || !hljs.getLanguage(language)) return [{ text }];
  const { value: html } = hljs.highlight(text, { language, ignoreIllegals: true });
  const scopes: string[] = [];
  const spans: Span[] = [];
  for (const [, opened, closed, plain = ""] of html.matchAll(/<span class="(?:hljs-)?([^"]*)">|(<\/span>)|([^<]+)/g)) {
    if (opened !== undefined) scopes.push(opened);
    else if (closed) scopes.pop();
    else spans.push({ text: unescaped(plain), scope: scopes.at(-1) });
  }
  return spans;
}

/** Cuts spans where marks start and end. */
export function withMarks(spans: readonly Span[], marks: readonly Range[]): Span[] {
  let end = 0;
  return spans.flatMap(({ text, scope }) => {
    const start = end;
    end += text.length;
    const cuts = [...new Set([start, ...marks.flat().filter((at) => at > start && at < end)])];
    return cuts.map((from, index) => ({
      text: text.slice(from - start, (cuts[index + 1] ?? end) - start),
      scope,
      isMarked: marks.some(([first, last]) => from >= first && from < last),
    }));
  });
}
