import type { LogEntry, View } from "@halyard/core";
import type { Handle } from "./handle.js";

/** Whoever takes the view empties this, so that a view never has two users. */
export interface KeptView {
  view: View | WeakRef<View> | undefined;
}

const MAX_KEPT_VIEWS = 64;

/**
 * Views between runs, so that the next run folds only what is new. A view lasts as long as its `Session`
 * object does, or while it is among the most recently used. That of a paused session lasts
 * only until its memory is wanted, which is mostly long enough to list, answer and resume with one reading.
 */
export class ViewCache {
  readonly #recent = new Map<string, KeptView>();

  async take(handle: Handle): Promise<View | undefined> {
    const kept = viewIn(handle.kept) ? handle.kept : this.#recent.get(handle.keyText);
    const view = viewIn(kept);
    if (!kept || !view?.run) return undefined;
    kept.view = undefined;
    // Another process may have deleted the session, and used its id again.
    const { seq, runId } = view.run.ended as LogEntry & { type: "run_ended" };
    const [stored] = await handle.store.read(handle.session, { after: seq - 1, limit: 1 });
    return stored?.type === "run_ended" && stored.runId === runId ? view : undefined;
  }

  keep(handle: Handle, view: View): void {
    const status = view.run?.ended?.status;
    if (status === undefined || (handle.isOneShot && status !== "paused")) return;
    handle.kept = { view: status === "paused" ? new WeakRef(view) : view };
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

function viewIn(kept: KeptView | undefined): View | undefined {
  return kept?.view instanceof WeakRef ? kept.view.deref() : kept?.view;
}
