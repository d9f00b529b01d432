import { type EntryDraft, messageOf, type RunScope, reminder, safeStart, warning } from "@halyard/core";
import type { Memory, MemoryFolder } from "./memory-folder.js";
import { mostRelevant, presented } from "./relevance.js";

const MAX_RECALLED = 5;
const MAX_RECALLED_CHARS = 4000;

const stateKey = ({ name }: Memory): string => `memory:${name}`;

/** One run's search for memories. Nothing waits for it, and it stops when the run does. */
export class Recall {
  readonly #run: RunScope;
  readonly #ended = new AbortController();
  readonly #found = new Map<string, Memory>();

  constructor(run: RunScope) {
    this.#run = run;
    run.onClose(() => this.#ended.abort());
  }

  start(folder: Promise<MemoryFolder | undefined>, query: string): void {
    const { signal } = this.#ended;
    const warn = (file: string, problem: unknown): void =>
      this.#run.emit(warning("memory_unreadable", `${file} was left out: ${messageOf(problem)}`));
    folder
      .then(async (opened) => {
        const memories = (await opened?.list(warn, signal)) ?? [];
        signal.throwIfAborted();
        for (const memory of mostRelevant(memories, query, MAX_RECALLED)) this.#found.set(memory.name, memory);
      })
      .catch((problem: unknown) => warn("Memory", problem));
  }

  /** What has been found by now, less what the session has already been shown. */
  take(): EntryDraft[] {
    const { view, deps } = this.#run;
    const fresh = [...this.#found.values()].filter((memory) => view.values.get(stateKey(memory)) !== memory.revision);
    this.#found.clear();
    if (fresh.length === 0) return [];
    const texts = fresh.map((memory) => {
      const text = presented(memory, deps.clock.now());
      return text.length > MAX_RECALLED_CHARS
        ? `${safeStart(text, MAX_RECALLED_CHARS, this.#run)}\n[Read the rest with Memory.]`
        : text;
    });
    return [
      reminder(`Memories that may bear on this. Check an old one before you rely on it.\n\n${texts.join("\n\n")}`),
      { type: "state_changed", state: Object.fromEntries(fresh.map((memory) => [stateKey(memory), memory.revision])) },
    ];
  }
}
