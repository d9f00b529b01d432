import { type FileHandle, open } from "node:fs/promises";
import { AgentError, isRecord, LOG_VERSION, type LogEntry } from "@halyard/core";
import { isMissing, undefinedIfMissing } from "./files.js";

export const NEWLINE = 0x0a;
const CARRIAGE_RETURN = 0x0d;
const FIRST_CHUNK_BYTES = 16 * 1024;
const MAX_CHUNK_BYTES = 1024 * 1024;
const utf8 = new TextDecoder("utf-8", { fatal: true });

/** Returns `false` to stop. `end` is the offset after the entry and its newline. */
type Visitor = (entry: LogEntry, end: number) => boolean;

/** Reads the log at `path` as it is now. `undefined` if there is none. Errors name `shownPath`. */
export async function withLog<Result>(
  path: string,
  work: (log: LogReader) => Promise<Result>,
  shownPath = path,
): Promise<Result | undefined> {
  const handle = !isMissing(path) && (await open(path, "r").catch(undefinedIfMissing));
  if (!handle) return undefined;
  try {
    return await work(new LogReader(shownPath, handle, (await handle.stat()).size));
  } finally {
    await handle.close();
  }
}

/** Finds entries in a JSON Lines file by their `seq`, with no index that could fall out of step with it. */
class LogReader {
  readonly size: number;
  readonly #path: string;
  readonly #handle: FileHandle;

  constructor(path: string, handle: FileHandle, size: number) {
    this.#path = path;
    this.#handle = handle;
    this.size = size;
  }

  async read(after: number, limit: number): Promise<LogEntry[]> {
    const entries: LogEntry[] = [];
    if (limit <= 0) return entries;
    await this.scan(after === 0 ? 0 : await this.#offsetBefore(after), (entry) => {
      if (entry.seq > after) entries.push(entry);
      return entries.length < limit;
    });
    return entries;
  }

  /** The last entry that passes `test`, at a cost that follows its distance from the end. */
  async findLast(test: (entry: LogEntry) => boolean): Promise<{ entry: LogEntry; end: number } | undefined> {
    for (let span = FIRST_CHUNK_BYTES / 4; ; span *= 8) {
      let found: { entry: LogEntry; end: number } | undefined;
      await this.scan(Math.max(0, this.size - span), (entry, end) => {
        if (test(entry)) found = { entry, end };
        return true;
      });
      if (found || span >= this.size) return found;
    }
  }

  /** Visits the entries that start at offset `from` or later. A torn last record is left out. */
  async scan(from: number, visit: Visitor): Promise<void> {
    // Starting a byte early shows whether `from` is the start of a line.
    let offset = Math.max(0, from - 1);
    let isPartial = from > 0;
    let lastSeq = from === 0 ? 0 : undefined;
    for (let chunkBytes = FIRST_CHUNK_BYTES; offset < this.size; ) {
      const chunk = await this.bytes(offset, chunkBytes);
      const isLast = chunk.length < chunkBytes || offset + chunk.length === this.size;
      const usableBytes = isLast ? chunk.length : chunk.lastIndexOf(NEWLINE) + 1;
      for (let start = 0, end = 0; start < usableBytes; start = end, isPartial = false) {
        end = chunk.indexOf(NEWLINE, start) + 1 || usableBytes;
        const entry = isPartial ? "blank" : decode(chunk.subarray(start, end));
        if (entry === "blank") continue;
        if (entry === "unreadable" && mayBeTorn(chunk.subarray(start, end))) return;
        if (entry === "unreadable")
          throw await this.#damage(offset + start, "it is not one entry of UTF-8 JSON, ended by a line feed");
        if (entry.v > LOG_VERSION) throw this.#tooNew(entry.v);
        if (lastSeq !== undefined && entry.seq !== lastSeq + 1) {
          throw await this.#damage(offset + start, `it holds entry ${entry.seq} where entry ${lastSeq + 1} belongs`);
        }
        lastSeq = entry.seq;
        if (!visit(entry, offset + end)) return;
      }
      if (isLast) return;
      offset += usableBytes;
      chunkBytes = usableBytes === 0 ? chunkBytes * 4 : Math.min(chunkBytes * 4, MAX_CHUNK_BYTES);
    }
  }

  async bytes(offset: number, maxBytes = Infinity): Promise<Buffer> {
    const buffer = Buffer.allocUnsafe(Math.min(maxBytes, this.size - offset));
    const { bytesRead } = await this.#handle.read(buffer, 0, buffer.length, offset);
    return buffer.subarray(0, bytesRead);
  }

  /** An offset shortly before the entry that follows `after`. Steps back from the end, then bisects. */
  async #offsetBefore(after: number): Promise<number> {
    let low = 0;
    let high = this.size;
    for (let step = FIRST_CHUNK_BYTES / 4; high - low > FIRST_CHUNK_BYTES / 4; step *= 4) {
      const probe = Math.max(high - step, Math.floor((low + high) / 2));
      let seq = Infinity;
      await this.scan(probe, (entry) => {
        seq = entry.seq;
        return false;
      });
      if (seq <= after + 1) low = probe;
      else high = probe;
    }
    return low;
  }

  async #damage(offset: number, problem: string): Promise<AgentError> {
    let line = 1;
    for (let start = 0; start < offset; start += MAX_CHUNK_BYTES) {
      for (const byte of await this.bytes(start, Math.min(MAX_CHUNK_BYTES, offset - start))) {
        if (byte === NEWLINE) line++;
      }
    }
    const place = `${this.#path} is damaged at line ${line} (byte ${offset})`;
    return new AgentError("log_corrupt", `${place}: ${problem}. Restore the file, or cut it off before that line.`);
  }

  #tooNew(version: number): AgentError {
    const problem = `${this.#path} has log version ${version}, and this release reads up to version ${LOG_VERSION}.`;
    return new AgentError("log_too_new", `${problem} Upgrade Halyard to open the session.`);
  }
}

/** An interrupted write leaves no line end. Carriage returns mean that an editor has joined whole records. */
function mayBeTorn(line: Uint8Array): boolean {
  return line.at(-1) !== NEWLINE && !line.includes(CARRIAGE_RETURN);
}

function decode(line: Uint8Array): LogEntry | "blank" | "unreadable" {
  try {
    const text = utf8.decode(line);
    if (text.trim() === "") return "blank";
    const value: unknown = JSON.parse(text);
    return isRecord(value) && typeof value.v === "number" ? (value as unknown as LogEntry) : "unreadable";
  } catch {
    return "unreadable";
  }
}
