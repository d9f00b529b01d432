import { readdirSync, readFileSync, realpathSync, type Stats } from "node:fs";
import { join, sep } from "node:path";
import { legacyHookDecode } from "@exodus/bytes/encoding-lite.js";
import { messageOf } from "@halyard/core";
import type { Diagnostic, Origin } from "./project.js";
import { statOf, type Watch, watchPath } from "./watch.js";

export const MEBIBYTE = 1024 * 1024;
const MAX_FOLDER_DEPTH = 16;
const MAX_FOLDER_ENTRIES = 20_000;

/** A fault of one file, at a known place in it. */
export class FileProblem extends Error {
  readonly position: Pick<Diagnostic, "line" | "column">;

  constructor(message: string, position: FileProblem["position"]) {
    super(message);
    this.position = position;
  }
}

export function diagnosticOf(file: string, error: unknown): Diagnostic {
  return { file, ...(error instanceof FileProblem && error.position), message: messageOf(error) };
}

/** Reads for one part of a project, and keeps what is needed to tell later whether that part has changed. */
export class Files {
  readonly diagnostics: Diagnostic[] = [];
  readonly watches: Watch[] = [];
  /** Reads another part, or takes it from the cache. `isBulk` is for parts too large to check at every run. */
  readonly part: <Value>(key: unknown, read: (files: Files) => Value, options?: { isBulk: boolean }) => Value;
  readonly #realPrefixes = new Map<string, string>();

  constructor(part: Files["part"]) {
    this.part = part;
  }

  report(file: string, message: string, position?: FileProblem["position"]): void {
    this.diagnostics.push({ file, ...position, message });
  }

  /** A throw costs only this file. */
  attempt<Value>(file: string, read: () => Value): Value | undefined {
    try {
      return read();
    } catch (error) {
      this.diagnostics.push(diagnosticOf(file, error));
      return undefined;
    }
  }

  kindOf(path: string): "file" | "folder" | undefined {
    const look = (): ReturnType<Files["kindOf"]> => {
      const stats = statOf(path);
      return stats && (stats.isDirectory() ? "folder" : "file");
    };
    const kind = this.attempt(path, look);
    this.watches.push(() => look() === kind);
    return kind;
  }

  /** `undefined` if there is no such file. Throws if there is one that cannot, or may not, be read. */
  text(file: string, { boundary }: Pick<Origin, "boundary">, maxBytes = MEBIBYTE): string | undefined {
    let text: string | undefined;
    const stats = this.#watched(file, () => text === undefined || decode(file) === text);
    if (!stats) return undefined;
    this.#requireInside(file, boundary);
    // Opening a pipe would wait for good.
    if (!stats.isFile()) throw new Error("it is not a regular file");
    if (stats.size > maxBytes) throw new Error(`it is larger than the limit of ${maxBytes / MEBIBYTE} MiB`);
    text = decode(file);
    if (text.includes("\0")) throw new Error("it is not UTF-8 text. Save it as UTF-8");
    return text;
  }

  /** Like `text`, for Markdown, which is still of use with a few letters lost. */
  prose(file: string, origin: Pick<Origin, "boundary">, maxBytes?: number): string | undefined {
    const text = this.text(file, origin, maxBytes);
    if (text?.includes("\uFFFD"))
      this.report(file, "some of its letters are not UTF-8, and are lost. Save it as UTF-8");
    return text;
  }

  /** Like `prose`, for a skill, command or agent. An untrusted one must not bring in a file such as `.env` by a link. */
  definition(file: string, origin: Pick<Origin, "boundary">): string | undefined {
    const text = this.prose(file, origin);
    if (text === undefined || origin.boundary === undefined || /\.md$/i.test(realpathSync.native(file))) return text;
    throw new Error("it is a link to a file that is not Markdown, which needs `trustProject`");
  }

  /** The names in a folder, sorted, without hidden ones. Throws like `text`. */
  names(folder: string, { boundary }: Pick<Origin, "boundary">): string[] {
    let names: string[] | undefined;
    const stats = this.#watched(folder, () => names === undefined || list(folder).join("/") === names.join("/"));
    if (!stats?.isDirectory()) return [];
    this.#requireInside(folder, boundary);
    names = list(folder);
    if (names.length > MAX_FOLDER_ENTRIES) throw new Error(`it holds more than ${MAX_FOLDER_ENTRIES} entries`);
    return names;
  }

  /** The Markdown files under a folder, at any depth. */
  markdownUnder(top: string, origin: Origin): string[] {
    const visited = new Set<string>();
    const walk = (folder: string, depth: number): string[] => {
      const names = this.names(folder, origin);
      const real = names.length > 0 && realpathSync.native(folder);
      if (!real || visited.has(real)) return [];
      visited.add(real);
      if (depth > MAX_FOLDER_DEPTH) throw new Error(`it is more than ${MAX_FOLDER_DEPTH} folders deep`);
      return names.flatMap((name) => {
        const path = join(folder, name);
        return /\.md$/i.test(name) ? path : (this.attempt(path, () => walk(path, depth + 1)) ?? []);
      });
    };
    return this.attempt(top, () => walk(top, 0)) ?? [];
  }

  #requireInside(path: string, boundary: string | undefined): void {
    if (boundary === undefined) return;
    const prefix = this.#realPrefixes.get(boundary) ?? join(realpathSync.native(boundary), sep);
    this.#realPrefixes.set(boundary, prefix);
    if ((realpathSync.native(path) + sep).startsWith(prefix)) return;
    throw new Error(`it leads out of ${boundary}, which needs \`trustProject\``);
  }

  #watched(path: string, hasSameContent: () => boolean): Stats | undefined {
    try {
      const stats = statOf(path);
      this.watches.push(watchPath(path, stats, hasSameContent));
      return stats;
    } catch (error) {
      this.watches.push(() => false);
      throw error;
    }
  }
}

function decode(file: string): string {
  return legacyHookDecode(readFileSync(file));
}

function list(folder: string): string[] {
  return readdirSync(folder)
    .filter((name) => !name.startsWith("."))
    .sort();
}
