import type { ConfigLayer, PermissionMode } from "@halyard/core";
import type { ToolCall, Touches } from "@halyard/tools";
import type { Footprint } from "./footprint.js";
import type { Places } from "./places.js";
import type { Rules } from "./rule-book.js";

/** Everything that one verdict rests on. */
export interface Situation {
  readonly call: ToolCall;
  readonly touches: Touches;
  readonly footprint: Footprint;
  /** What git may print of the files that it keeps, while a rule restricts reading. `undefined` if that is not known. */
  readonly printed: readonly string[] | undefined;
  readonly rules: Rules;
  readonly layers: readonly ConfigLayer[];
  readonly mode: PermissionMode;
  readonly places: Places;
  /** The session's directory, as given and with links resolved. */
  readonly cwd: readonly string[];
  /** That and the additional directories. */
  readonly workingDirectories: readonly string[];
}
