import { hasUnfinishedRun, type LogEntry, type View } from "@halyard/core";
import type { Handle } from "./handle.js";

/** Whoever takes the view empties this, so that a view never has two users. */
export interface KeptView {
  view: View | undefined;
}

const MAX_KEPT_VIEWS = 64;

/**
 * Views between runs, so that the next run folds only what is new. A view lasts as long as its `Session`
 * object does, or while it is among the most recently used. A paused session keeps none.
 */
export class ViewCache {
  readonly #recent = new Map<string, KeptView>();

  async take(handle: Handle): Promise<View | undefined> {
    const kept = handle.kept?.view ? handle.kept : this.#recent.get(handle.keyText);
    const view = kept?.view;
    if (!kept || !view?.run) return undefined;
    kept.view = undefined;
    // Another process may have deleted the session, and used its id again.
    const { seq, runId } = view.run.ended as LogEntry & { type: "run_ended" };
    const [stored] = await handle.store.read(handle.session, { after: seq - 1, limit: 1 });
    return stored?.type === "run_ended" && stored.runId === runId ? view : undefined;
  }

  keep(handle: Handle, view: View): void {
    if (handle.isOneShot || !view.run || hasUnfinishedRun(view)) return;
    handle.kept = { view };
    this.#recent.delete(handle.keyText);
    this.#recent.set(handle.keyText, handle.kept);
    if (this.#recent.size > MAX_KEPT_VIEWS) this.#recent.delete(this.#recent.keys().next().value as string);
  }

  drop(keyText: string): void {
    this.#recent.delete(keyText);
  }

  clear(): void {
    this.#recent.clear();
  }
}
