import { CUT_MARGIN_CHARS, type Redactor } from "@halyard/core";

const NEWLINE = 10;

export interface LineWindow {
  /** Counted from 1. */
  readonly firstLine: number;
  readonly maxLines: number;
  readonly maxLineBytes: number;
  readonly maxChars: number;
  /** Sees a long line before it is cut. */
  readonly redactor: Redactor | undefined;
}

/** Some of a file's lines, with their numbers. Memory follows the window, whatever the size of the file or a line. */
export async function numberedLines(
  chunks: AsyncIterable<Uint8Array> | Iterable<Uint8Array>,
  { firstLine, maxLines, maxLineBytes, maxChars, redactor }: LineWindow,
  signal: AbortSignal,
): Promise<string> {
  const decoder = new TextDecoder();
  const keptBytes = maxLineBytes + (redactor ? CUT_MARGIN_CHARS : 0);
  const shown: string[] = [];
  let shownChars = 0;
  let line = 1;
  let pieces: Uint8Array[] = [];
  let lineBytes = 0;

  const endLine = (): void => {
    if (line >= firstLine) {
      const bytes = pieces.length === 1 ? (pieces[0] as Uint8Array) : Buffer.concat(pieces);
      let text = decoder.decode(bytes.subarray(0, maxLineBytes)).replace(/\r$/, "");
      if (redactor && lineBytes > maxLineBytes)
        text = redactor.beforeCut(text, decoder.decode(bytes.subarray(maxLineBytes)));
      const omitted = lineBytes > maxLineBytes ? omission(lineBytes - maxLineBytes, line, maxLineBytes) : "";
      shown.push(`${line}\t${text}${omitted}`);
      shownChars += text.length + omitted.length + 8;
      pieces = [];
    }
    line++;
    lineBytes = 0;
  };

  for await (const chunk of chunks) {
    signal.throwIfAborted();
    for (let start = 0; start < chunk.length; ) {
      if (shown.length >= maxLines || shownChars >= maxChars) {
        return `${shown.join("\n")}\n[The file goes on. Read on with offset ${line}.]`;
      }
      const newline = chunk.indexOf(NEWLINE, start);
      const end = newline < 0 ? chunk.length : newline;
      if (line >= firstLine && lineBytes < keptBytes) {
        pieces.push(chunk.subarray(start, Math.min(end, start + keptBytes - lineBytes)));
      }
      lineBytes += end - start;
      if (newline >= 0) endLine();
      start = end + 1;
    }
  }
  if (lineBytes > 0) endLine();
  if (shown.length > 0) return shown.join("\n");
  return line === 1 ? "[The file is empty.]" : `[The file has only ${line - 1} lines.]`;
}

function omission(bytes: number, line: number, shownBytes: number): string {
  return ` [${bytes} more bytes of this line are left out. In a shell: sed -n ${line}p FILE | cut -b ${shownBytes + 1}-${shownBytes * 2}]`;
}
