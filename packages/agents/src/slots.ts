import { abortable, deferred, type RunScope } from "@halyard/core";
import pLimit, { type LimitFunction } from "p-limit";
import { rootOf } from "./lineage.js";

const limitsByDepth = (): LimitFunction[] => [];

/** Waits for a place, and gives the function that frees it. Each level has its own, so no parent starves its children. */
export async function takeSlot(run: RunScope, depth: number, size: number, signal: AbortSignal): Promise<() => void> {
  const limits = rootOf(run).local(limitsByDepth, limitsByDepth);
  limits[depth] ??= pLimit(size);
  const taken = deferred();
  const freed = deferred();
  void limits[depth](() => {
    taken.resolve();
    return freed.promise;
  });
  await abortable(taken.promise, signal).catch(() => {});
  return () => freed.resolve();
}
