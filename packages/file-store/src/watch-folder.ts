import { type FSWatcher, watch } from "node:fs";

const RECHECK_MS = 2_000;
const UNWATCHED_POLL_MS = 100;

/**
 * Calls back when something in `folder` changes, and now and then besides: the system does not report
 * every change, such as one from another machine, or the death of a writer.
 */
export function watchFolder(folder: string, onChange: () => void, ignoredName?: string): () => void {
  let watcher: FSWatcher | undefined;
  let timer: NodeJS.Timeout | undefined;

  function start(): void {
    try {
      watcher = watch(folder, { persistent: false }, (_, name) => {
        if (name !== ignoredName) onChange();
      }).on("error", restart);
    } catch {
      // The folder is not there yet, or the system has no watchers left.
      watcher = undefined;
    }
    timer = setTimeout(restart, watcher ? RECHECK_MS : UNWATCHED_POLL_MS).unref();
  }

  function stop(): void {
    clearTimeout(timer);
    watcher?.close();
  }

  /** Watches afresh, since the folder may have been deleted and made again. */
  function restart(): void {
    stop();
    start();
    onChange();
  }

  start();
  return stop;
}
