import { Files } from "./files.js";
import type { Diagnostic } from "./project.js";
import type { Watch } from "./watch.js";

const MAX_PARTS = 1024;
const BULK_CHECK_INTERVAL_MS = 2000;

interface Part<Value = unknown> {
  readonly value: Value;
  readonly diagnostics: readonly Diagnostic[];
  readonly watches: readonly Watch[];
  readonly parts: readonly Part[];
  readonly isBulk: boolean;
  checkedAt: number;
  isStale: boolean;
}

/** One look at the disk, during which nothing is checked twice. */
interface Pass {
  readonly now: number;
  readonly checksBulk: boolean;
  readonly checked: Set<Part>;
}

/**
 * What has been read from disk, in parts that are read again only when one of their own files changes.
 * Sessions in different directories share the parts that they have in common, such as a plugin.
 * Reading is synchronous: these are small local files, for which the thread pool costs more than it saves.
 */
export class FileCache {
  readonly #parts = new Map<string, Part>();

  /** `key` is JSON that determines what `read` reads. With `checksBulk`, even bulk parts are checked now. */
  read<Value>(
    key: unknown,
    read: (files: Files) => Value,
    checksBulk = false,
  ): Pick<Part<Value>, "value" | "diagnostics"> {
    return this.#part(key, read, false, { now: performance.now(), checksBulk, checked: new Set() });
  }

  #part<Value>(key: unknown, read: (files: Files) => Value, isBulk: boolean, pass: Pass): Part<Value> {
    const keyText = JSON.stringify(key);
    const cached = this.#parts.get(keyText) as Part<Value> | undefined;
    const part = cached && isCurrent(cached, pass) ? cached : this.#readAnew(read, isBulk, pass);
    // A Map keeps the order of insertion, so the first key is the one that was used longest ago.
    this.#parts.delete(keyText);
    this.#parts.set(keyText, part);
    if (this.#parts.size > MAX_PARTS) this.#parts.delete(this.#parts.keys().next().value as string);
    return part;
  }

  #readAnew<Value>(read: (files: Files) => Value, isBulk: boolean, pass: Pass): Part<Value> {
    const parts: Part[] = [];
    const files: Files = new Files((key, readPart, options) => {
      const part = this.#part(key, readPart, options?.isBulk ?? false, pass);
      parts.push(part);
      for (const diagnostic of part.diagnostics) files.diagnostics.push(diagnostic);
      return part.value;
    });
    const value = read(files);
    const { diagnostics, watches } = files;
    const part = { value, diagnostics, watches, parts, isBulk, checkedAt: pass.now, isStale: false };
    pass.checked.add(part);
    return part;
  }
}

function isCurrent(part: Part, pass: Pass): boolean {
  const isExcused = part.isBulk && !pass.checksBulk && pass.now - part.checkedAt < BULK_CHECK_INTERVAL_MS;
  if (!part.isStale && !isExcused && !pass.checked.has(part)) {
    pass.checked.add(part);
    part.checkedAt = pass.now;
    part.isStale = !part.watches.every(holds) || !part.parts.every((inner) => isCurrent(inner, pass));
  }
  return !part.isStale;
}

function holds(watch: Watch): boolean {
  try {
    return watch();
  } catch {
    // Reading it again reports the cause.
    return false;
  }
}
