import { abortable, deferred, type RunScope } from "@halyard/core";
import pLimit, { type LimitFunction } from "p-limit";

const limitsByDepth = (): LimitFunction[] => [];

/** Waits for a place, and gives the function that frees it. Each level has its own, so no parent starves its children. */
export async function takeSlot(run: RunScope, depth: number, size: number, signal: AbortSignal): Promise<() => void> {
  const limits = run.root.local(limitsByDepth, limitsByDepth);
  const limit = limits[depth] ?? pLimit(size);
  limits[depth] = limit;
  const mustWait = limit.activeCount + limit.pendingCount >= size;
  const taken = deferred();
  const freed = deferred();
  void limit(() => {
    taken.resolve();
    return freed.promise;
  });
  if (mustWait) await abortable(taken.promise, signal).catch(() => {});
  return () => freed.resolve();
}
