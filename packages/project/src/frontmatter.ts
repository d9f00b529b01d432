import { copyJson, isRecord, type Json, type JsonObject } from "@halyard/core";
import { Lexer, Parser, parse } from "yaml";

export interface Frontmatter {
  readonly fields: JsonObject;
  readonly body: string;
  /** Keys whose value is beyond repair, or given twice in different ways. They are left out of `fields`. */
  readonly unreadable: readonly string[];
  /** Why no field at all could be read, from a file that seems meant to have some. */
  readonly problem?: string | undefined;
}

interface Entry {
  readonly key: string;
  /** The rest of the key's line, then the lines that belong to it. */
  readonly lines: string[];
}

const MAX_FRONTMATTER_CHARS = 65_536;
const MAX_DEPTH = 100;

// People put a licence comment, or an empty line, above it.
const OPENING = /^\s*(?:<!--(?:(?!-->)[\s\S]){0,4096}-->\s*){0,8}-{3,}[ \t]*\n/;
const CLOSING = /^(?:-{3,}|\.{3})[ \t]*$/m;
const KEY = /^["']?([A-Za-z_][\w-]*)["']?[ \t]*:(?!\/\/)(.*)$/s;
const PROSE_KEY = /^(description|when.?to.?use|argument.?hint)$/i;
const NEEDS_YAML = /^(?:[-+.\d"'[{|>&*!%@`#~?]|(?:true|false|null)$)|\s#/i;
const SIMPLY_QUOTED = /^(?:"[^"\\\n]*"|'[^'\n]*')$/;
const ONE_PARAGRAPH = /^>-?\n( +)\S.*(?<! )(?:\n\1\S.*(?<! ))*$/;
const LIST_OF_WORDS = /^(?: *- (?!true|false|null)[a-z][\w()* ./-]*(?<! )(?:\n|$))+$/i;

/**
 * Splits Markdown into its YAML header and its body. Real headers are often invalid YAML, such as
 * `description: Use when: …` or `tools: *`, so each field is read alone and falls back to its text.
 */
export function readFrontmatter(source: string): Frontmatter {
  const text = source.replace(/^\uFEFF/, "").replace(/\r\n?/g, "\n");
  const plain = { fields: {}, body: text, unreadable: [] };
  const opening = OPENING.exec(text);
  if (!opening) return plain;
  const rest = text.slice(opening[0].length);
  const closing = CLOSING.exec(rest);
  const header = rest.slice(0, closing?.index);
  const entries = entriesOf(header.slice(0, MAX_FRONTMATTER_CHARS));
  // Without a field, the dashes are a horizontal rule.
  if (entries.length === 0 && (!closing || /^[ \t]*[^\s#]/m.test(header.slice(0, MAX_FRONTMATTER_CHARS).trim())))
    return plain;
  if (!closing) return { ...plain, problem: "its frontmatter has no closing `---` line" };
  const body = rest.slice(closing.index + closing[0].length + 1);
  if (header.length > MAX_FRONTMATTER_CHARS) {
    return { ...plain, body, problem: `its frontmatter is over ${MAX_FRONTMATTER_CHARS} characters` };
  }
  if (bracketDepth(header) > MAX_DEPTH) {
    return { ...plain, body, problem: `its frontmatter is nested more than ${MAX_DEPTH} levels deep` };
  }
  return { ...fieldsOf(entries, header), body };
}

function entriesOf(header: string): Entry[] {
  const lines = header.replaceAll("\u00A0", " ").replace(/\n$/, "").split("\n");
  const margin = lines.find((line) => /^\s*[^\s#]/.test(line))?.search(/\S/) ?? 0;
  const entries: Entry[] = [];
  for (const indented of lines) {
    const line = indented.slice(Math.min(margin, Math.max(0, indented.search(/\S/))));
    const [, key, value = ""] = KEY.exec(line) ?? [];
    if (key !== undefined) entries.push({ key, lines: [value.trimStart()] });
    else if (!line.startsWith("#"))
      entries.at(-1)?.lines.push(line.replace(/^\t+/, (tabs) => "  ".repeat(tabs.length)));
  }
  return entries;
}

function fieldsOf(entries: readonly Entry[], header: string): Pick<Frontmatter, "fields" | "unreadable"> {
  // An alias can only be read together with the field that holds its anchor.
  const whole = /\s&\w/.test(header) ? strictly(header) : undefined;
  const fields = new Map<string, Json>();
  const unreadable = new Set<string>();
  for (const entry of entries) {
    const { key } = entry;
    const value = whole && Object.hasOwn(whole, key) ? whole[key] : readValue(entry);
    const isContradicted = fields.has(key) && JSON.stringify(fields.get(key)) !== JSON.stringify(value);
    if (value === undefined || isContradicted) unreadable.add(key);
    else fields.set(key, value);
  }
  for (const key of unreadable) fields.delete(key);
  return { fields: Object.fromEntries(fields), unreadable: [...unreadable] };
}

function readValue({ key, lines }: Entry): Json | undefined {
  const first = lines[0]?.trimEnd() ?? "";
  const text = lines.join("\n").trim();
  if (text === "") return null;
  // As YAML, `[file]` would be a list, and `Fixes #12` would end in a comment.
  const isProse = PROSE_KEY.test(key) && !/^["'|>]/.test(first);
  if (text === first && (isProse || !NEEDS_YAML.test(first))) return first;
  // The commonest other forms, for which the parser would take most of the time of loading a skill.
  if (text === "true" || text === "false") return text === "true";
  if (SIMPLY_QUOTED.test(text)) return text.slice(1, -1);
  if (first === "" && !isProse && LIST_OF_WORDS.test(text)) return text.split("\n").map((line) => line.trim().slice(2));
  if (ONE_PARAGRAPH.test(text))
    return `${text.slice(first.length).trim().replace(/\n +/g, " ")}${first === ">" ? "\n" : ""}`;

  const strict = strictly(`value: ${lines.join("\n")}\n`);
  if (strict && Object.keys(strict).length === 1 && !(isProse && typeof strict.value !== "string")) return strict.value;
  if (first !== "" || isProse) return unquoted(text.replace(/^[|>][+-]?\n/, "").trim());
  const items = lines.map((line) => line.trim()).filter((line) => line !== "" && !line.startsWith("#"));
  return items.every((item) => item.startsWith("-")) ? items.map((item) => unquoted(item.slice(1).trim())) : undefined;
}

function strictly(yaml: string): JsonObject | undefined {
  if (isTooDeep(yaml)) return undefined;
  try {
    const value: unknown = parse(yaml, { logLevel: "error", prettyErrors: false });
    return isRecord(value) ? (copyJson(value) as JsonObject) : undefined;
  } catch {
    return undefined;
  }
}

/** `parse` recurses, and a stack that overflows while V8 compiles a regular expression ends the whole process. */
function isTooDeep(yaml: string): boolean {
  const parser = new Parser();
  for (const lexeme of new Lexer().lex(yaml)) {
    Array.from(parser.next(lexeme));
    if (parser.stack.length > MAX_DEPTH) return true;
  }
  return false;
}

function unquoted(text: string): string {
  return /^(["'])[\s\S]*\1$/.test(text) && !/["']\s*,\s*["']/.test(text) ? text.slice(1, -1) : text;
}

function bracketDepth(text: string): number {
  let depth = 0;
  let deepest = 0;
  for (const [bracket] of text.matchAll(/[[\]{}]/g)) {
    depth = Math.max(0, depth + ("[{".includes(bracket) ? 1 : -1));
    deepest = Math.max(deepest, depth);
  }
  return deepest;
}
