import { randomUUID } from "node:crypto";
import { readFileSync, statSync } from "node:fs";
import { mkdir, open, readdir, readFile, rename, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { setImmediate as nextTurn } from "node:timers/promises";
import { legacyHookDecode } from "@exodus/bytes/encoding-lite.js";
import { isRecord } from "@halyard/core";
import { unlessMissing } from "@halyard/tools";

export const MEMORY_TYPES = ["user", "feedback", "project", "reference"] as const;

const INDEX_FILE = "MEMORY.md";
const MAX_INDEX_LINES = 200;
const MAX_INDEX_BYTES = 25_000;
export const MAX_MEMORY_BYTES = 64 * 1024;
const FILES_AT_ONCE = 64;

export interface MemoryDraft {
  /** The file's name without `.md`. */
  readonly name: string;
  readonly type: string;
  readonly description: string;
  readonly body: string;
}

export interface Memory extends MemoryDraft {
  /** Epoch milliseconds. */
  readonly modifiedAt: number;
  /** Changes whenever the file does. */
  readonly revision: string;
}

export type FrontmatterReader = (text: string) => {
  readonly fields: Readonly<Record<string, unknown>>;
  readonly body: string;
};

/** One folder of memories: a file for each, and MEMORY.md with a line for each. */
export class MemoryFolder {
  readonly path: string;
  readonly #readFrontmatter: FrontmatterReader;
  #known = new Map<string, Memory>();
  #writing: Promise<unknown> = Promise.resolve();

  constructor(path: string, readFrontmatter: FrontmatterReader) {
    this.path = path;
    this.#readFrontmatter = readFrontmatter;
  }

  /** The start of the index, which every session is shown. */
  async index(): Promise<string> {
    const file = await open(join(this.path, INDEX_FILE)).catch(unlessMissing);
    if (!file) return "";
    const { buffer, bytesRead } = await file.read(Buffer.alloc(MAX_INDEX_BYTES + 1)).finally(() => file.close());
    const lines = legacyHookDecode(buffer.subarray(0, bytesRead)).trimEnd().split(/\r?\n/);
    if (lines.length <= MAX_INDEX_LINES && bytesRead <= MAX_INDEX_BYTES) return lines.join("\n");
    return [
      ...lines.slice(0, Math.min(MAX_INDEX_LINES, lines.length - 1)),
      "[The index goes on. Search for the rest.]",
    ].join("\n");
  }

  /** Every memory. Only changed files are read again, and a bad one costs only itself. */
  async list(onProblem?: (file: string, problem: unknown) => void, signal?: AbortSignal): Promise<Memory[]> {
    const files = (await readdir(this.path).catch(unlessMissing)) ?? [];
    const names = files.filter((file) => file.endsWith(".md") && file !== INDEX_FILE).map((file) => file.slice(0, -3));
    const memories: Memory[] = [];
    for (const [index, name] of names.entries()) {
      // Small files are read several times more cheaply in step, so the event loop is let in between batches.
      if (index % FILES_AT_ONCE === 0) await nextTurn(undefined, signal && { signal });
      try {
        const memory = this.read(name);
        if (memory) memories.push(memory);
      } catch (problem) {
        onProblem?.(join(this.path, `${name}.md`), problem);
      }
    }
    this.#known = new Map(memories.map((memory) => [memory.name, memory]));
    return memories;
  }

  read(name: string): Memory | undefined {
    const file = this.#fileOf(name);
    const stats = statSync(file, { throwIfNoEntry: false });
    if (!stats?.isFile()) return undefined;
    if (stats.size > MAX_MEMORY_BYTES) throw new Error(`it is over ${MAX_MEMORY_BYTES} bytes`);
    const revision = `${stats.ino}:${stats.mtimeMs}:${stats.size}`;
    const known = this.#known.get(name);
    if (known?.revision === revision) return known;

    const { fields, body } = this.#readFrontmatter(legacyHookDecode(readFileSync(file)));
    const type = fields.type ?? (isRecord(fields.metadata) ? fields.metadata.type : undefined) ?? "project";
    const description = String(fields.description ?? /\S.{0,150}/.exec(body)?.[0] ?? "");
    const modifiedAt = Date.parse(String(fields.modified)) || stats.mtimeMs;
    return { name, type: String(type), description, body: body.trim(), modifiedAt, revision };
  }

  /** What it replaces is kept in `.trash`. */
  save({ name, type, description, body }: MemoryDraft, now: number): Promise<void> {
    const fields = { name, description: oneLine(description), type, modified: new Date(now).toISOString() };
    const header = Object.entries(fields).map(([key, value]) => `${key}: ${JSON.stringify(value)}\n`);
    const text = `---\n${header.join("")}---\n\n${body.trim()}\n`;
    return this.#change(name, `- [${name}](${name}.md): ${fields.description}`, async (file) => {
      const earlier = await readFile(file).catch(unlessMissing);
      if (earlier) await writeFile(await this.#trashFor(name, now), earlier, { mode: 0o600 });
      await this.#replace(file, text);
    });
  }

  /** Moves it to `.trash`. */
  forget(name: string, now: number): Promise<void> {
    return this.#change(name, undefined, async (file) => rename(file, await this.#trashFor(name, now)));
  }

  #fileOf(name: string): string {
    if (/[/\\\0]|^\.|^memory$/i.test(name)) throw new Error(`"${name}" cannot be the name of a memory`);
    return join(this.path, `${name}.md`);
  }

  async #trashFor(name: string, now: number): Promise<string> {
    await mkdir(join(this.path, ".trash"), { recursive: true, mode: 0o700 });
    return join(this.path, ".trash", `${name}.${now}.${randomUUID().slice(0, 4)}.md`);
  }

  async #replace(file: string, text: string): Promise<void> {
    const temporary = join(this.path, `.${randomUUID()}`);
    await writeFile(temporary, text, { mode: 0o600 });
    await rename(temporary, file);
  }

  /** One change at a time, each with its line in the index. Lines that people wrote there stay. */
  #change(name: string, indexLine: string | undefined, write: (file: string) => Promise<void>): Promise<void> {
    const changed = this.#writing.then(async () => {
      await mkdir(this.path, { recursive: true, mode: 0o700 });
      await write(this.#fileOf(name));
      const index = join(this.path, INDEX_FILE);
      const lines = ((await readFile(index, "utf8").catch(unlessMissing)) ?? "").split(/(?<=\n)/).filter(Boolean);
      const others = lines.filter((line) => !line.includes(`](${name}.md)`));
      // A new line is appended, which another process's change cannot undo half way.
      if (others.length < lines.length) await this.#replace(index, others.join(""));
      const lineBreak = others.length === 0 || others.at(-1)?.endsWith("\n") ? "" : "\n";
      if (indexLine) await writeFile(index, `${lineBreak}${indexLine}\n`, { flag: "a", mode: 0o600 });
    });
    this.#writing = changed.catch(() => {});
    return changed;
  }
}

function oneLine(text: string): string {
  return text.replace(/\s+/g, " ").trim();
}
