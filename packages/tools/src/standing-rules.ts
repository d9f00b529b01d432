import type { RunScope } from "@halyard/core";

/** `glob` starts at `base`, whose own name may hold any character. */
export interface PathPattern {
  readonly base: string;
  readonly glob: string;
}

export interface RuledPaths {
  /** Where to look. They may cover more than the rules do, and their case is to be ignored in a search. */
  readonly patterns: readonly PathPattern[];
  /** Whether the rules cover this path, or what is in it. */
  readonly covers: (path: string) => boolean;
}

/** What the permission rules say, for something that must enforce them without asking: what would ask is closed. */
export interface StandingRules {
  /** Host patterns, as `matchesHost` takes them. */
  hosts(run: RunScope): { readonly allowed: readonly string[]; readonly denied: readonly string[] };
  /** Rejects if a rule that would close something is malformed. */
  files(run: RunScope): Promise<StandingFileRules>;
}

export interface StandingFileRules {
  readonly workingDirectories: readonly string[];
  readonly writable: readonly PathPattern[];
  readonly unwritable: RuledPaths;
  readonly unreadable: RuledPaths;
}
