import type { RunScope, Spawn } from "@halyard/core";
import { spawnLocal } from "../local-process.js";
import { placementOf } from "./point.js";

/** Starts processes inside the run's sandbox, or plainly if it has none. */
export function confinedSpawn(run: RunScope): Spawn {
  return async (spec) => {
    const placement = placementOf({ command: "" }, run);
    if (placement?.kind !== "inside") return spawnLocal(spec);
    const enclosure = await placement.open();
    const child = await enclosure.spawn(spawnLocal, spec);
    return { ...child, exited: child.exited.finally(() => enclosure.review()) };
  };
}
