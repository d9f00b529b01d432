import { isUtf8 } from "node:buffer";
import { sharedEnds } from "@halyard/tools";

export interface Replacement {
  readonly oldText: string;
  readonly newText: string;
  readonly replaceAll: boolean;
}

const MAX_NEAR_MATCH_CHARS = 2000;

/**
 * Replaces text in a file's bytes, and leaves every other byte as it is. The work is done on a string
 * with one character per byte, so no encoding is guessed. Throws with advice if there is no clear match.
 */
export function replaceText(
  file: Buffer,
  { oldText, newText, replaceAll }: Replacement,
): { bytes: Buffer; count: number } {
  const isUnicode = isUtf8(file);
  const original = file.toString("latin1");
  const content = withLf(original);
  const [search, replacement] = [asBytes(oldText), asBytes(newText)];
  if (!isUnicode && /[\x80-\xff]/.test(search + replacement)) {
    throw new Error("This file is not UTF-8, so only ASCII text can be found or written in it. Use a shell command.");
  }

  // In encodings such as GBK, a byte after a high one can be the second half of a character.
  const startsMidCharacter = (at: number): boolean =>
    !isUnicode && content.charCodeAt(at - 1) >= 0x80 && content.charCodeAt(at) >= 0x40;
  const starts = occurrences(content, search);
  if (starts.length === 0) throw new Error(notFound(file.toString(), oldText));
  if (starts.some(startsMidCharacter)) {
    throw new Error("This file is not UTF-8, and a match may begin inside a character. Begin it at another place.");
  }
  if (!replaceAll && content.indexOf(search, (starts[0] as number) + 1) >= 0) {
    const times = starts.length > 1 ? `${starts.length} times` : "more than once";
    throw new Error(`old_string occurs ${times}. Add lines around it to make it unique, or set replace_all.`);
  }

  // What the two texts share stays untouched, and so keeps its own line endings.
  const { head, tail } = sharedEnds(Buffer.from(search, "latin1"), Buffer.from(replacement, "latin1"));
  const inserted = replacement.slice(head, replacement.length - tail);
  const locate = offsetsInto(original);
  const endingAt = lineEndingsOf(original);
  const pieces: Buffer[] = [];
  let copiedTo = 0;
  for (const start of starts) {
    const from = locate(start + head);
    pieces.push(file.subarray(copiedTo, from), Buffer.from(inserted.replaceAll("\n", endingAt(from)), "latin1"));
    copiedTo = locate(start + search.length - tail);
  }
  return { bytes: Buffer.concat([...pieces, file.subarray(copiedTo)]), count: starts.length };
}

function withLf(text: string): string {
  return text.replaceAll("\r\n", "\n");
}

function asBytes(text: string): string {
  return Buffer.from(withLf(text)).toString("latin1");
}

function occurrences(content: string, search: string): number[] {
  const starts: number[] = [];
  for (let at = content.indexOf(search); at >= 0; at = content.indexOf(search, at + search.length)) starts.push(at);
  return starts;
}

/** Maps offsets in `withLf(original)` back to `original`. They must be asked for in rising order. */
function offsetsInto(original: string): (offset: number) => number {
  let removed = 0;
  let nextCrlf = original.indexOf("\r\n");
  return (offset) => {
    while (nextCrlf >= 0 && nextCrlf < offset + removed) {
      removed++;
      nextCrlf = original.indexOf("\r\n", nextCrlf + 2);
    }
    return offset + removed;
  };
}

/** The ending of the line that an offset is in, or of the last line that has one. Ask in rising order. */
function lineEndingsOf(original: string): (offset: number) => string {
  const lastNewline = original.lastIndexOf("\n");
  let newline = -1;
  return (offset) => {
    if (newline < offset) newline = offset > lastNewline ? lastNewline : original.indexOf("\n", offset);
    return original[newline - 1] === "\r" ? "\r\n" : "\n";
  };
}

/** Shows the file's own text where it differs from the search only in spacing or in the kind of quotes. */
function notFound(content: string, search: string): string {
  const loosely = (line: string): string =>
    line.replace(/[‘’]/g, "'").replace(/[“”]/g, '"').replace(/\s+/g, " ").trim();
  const lines = withLf(content).split("\n");
  const wanted = withLf(search).trim().split("\n").map(loosely);
  const loose = lines.map(loosely).join("\n");
  const at = search.trim() === "" ? -1 : loose.indexOf(wanted.join("\n"));
  if (at < 0) return "old_string is not in the file. Read it again, and copy the text without the line numbers.";
  const first = loose.slice(0, at).split("\n").length - 1;
  const actual = lines.slice(first, first + wanted.length).join("\n");
  // Whole lines only, since redaction would not recognise part of a secret.
  const quoted = (text: string): string =>
    JSON.stringify(
      text.length > MAX_NEAR_MATCH_CHARS ? `${text.slice(0, text.lastIndexOf("\n", MAX_NEAR_MATCH_CHARS) + 1)}…` : text,
    );
  return (
    `old_string is not in the file. The text at line ${first + 1} differs from it only in whitespace or quotes.\n` +
    `The file has: ${quoted(actual)}\nYou sent: ${quoted(search)}`
  );
}
