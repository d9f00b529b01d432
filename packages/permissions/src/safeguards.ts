import { dirname, resolve } from "node:path";
import type { Target } from "./footprint.js";
import { isInside, routeTo } from "./places.js";
import { isProtected } from "./protected-paths.js";
import type { Situation } from "./situation.js";

// What holds without any rule. Each function gives a reason, or nothing.

export function planViolation({ call, footprint, mode }: Situation): string | undefined {
  if (mode !== "plan") return undefined;
  const onlyReads =
    call.isReadOnly &&
    footprint.targets.every(({ access }) => access.kind === "read") &&
    footprint.commandLines.every(
      ({ unclear, steps }) => !unclear && steps.every(({ part }) => part.effect === "reads"),
    );
  return onlyReads ? undefined : "Plan mode allows only calls that are known to change nothing.";
}

export function blockedOutside({ footprint, layers, workingDirectories }: Situation): string | undefined {
  for (const { access, paths } of footprint.targets) {
    const setting =
      access.kind === "read" ? "blockReadsOutsideWorkingDirectories" : "blockWritesOutsideWorkingDirectories";
    if (access.isGuess || !layers.some(({ permissions }) => permissions?.[setting])) continue;
    if (paths.length === 0) return `${setting} is set, and a path is known only when the command runs.`;
    const outside = paths.find((path) => !isInside(path, workingDirectories));
    if (outside) return `${setting} is set, and ${outside} is outside them.`;
  }
  return undefined;
}

export function criticalRemoval({ footprint, places, cwd }: Situation): string | undefined {
  const isCritical = (path: string): boolean =>
    dirname(dirname(path)) === dirname(path) ||
    [...cwd, ...places.formsOf(places.home)].some((kept) => routeTo(kept, path) !== undefined);
  // Emptying a folder is as bad as removing it.
  const removed = ({ access, paths }: Target): readonly string[] =>
    access.isGlob && access.path?.endsWith("/*") ? [resolve(access.path, ".."), ...paths] : paths;
  const path = footprint.targets.flatMap((target) => (target.access.isRemoval ? removed(target) : [])).find(isCritical);
  return path && `It could remove all of ${path}.`;
}

export function protectedWrite({ footprint }: Situation): string | undefined {
  const path = footprint.targets
    .flatMap(({ access, paths }) => (access.kind === "write" ? paths : []))
    .find(isProtected);
  return path && `${path} is a protected path.`;
}
