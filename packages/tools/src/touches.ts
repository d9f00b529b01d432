/** What a call would act on. Permission rules are matched against this, and name no tool. */
export interface Touches {
  /** Files or folders. Relative paths start at the session's directory. */
  readonly reads?: readonly string[] | undefined;
  readonly writes?: readonly string[] | undefined;
  /** Shell commands. */
  readonly commands?: readonly string[] | undefined;
  /** Where the commands start, if not in the session's directory. */
  readonly directory?: string | undefined;
  readonly hosts?: readonly string[] | undefined;
  /** What a rule such as `Agent(Explore)` or `Skill(deploy *)` is matched against. */
  readonly subject?: string | undefined;
  /** The commands will run in a sandbox, and so need no approval. Denies, scoped asks and plan mode still hold. */
  readonly isSandboxed?: boolean | undefined;
  /** Resolves links, for paths that are not on this machine. Their folders cannot be listed, so globs ask. */
  readonly realPath?: ((path: string) => Promise<string>) | undefined;
}

export interface PrintedQuery {
  readonly directory: string;
  readonly env: Readonly<Record<string, string | undefined>>;
  readonly signal: AbortSignal;
  /** Other parts of the command may change the repository first. */
  readonly mayChange: boolean;
}

export interface FileAccess {
  readonly kind: "read" | "write";
  /** Absolute, with any `..` left in. `undefined` if only running the command would tell. */
  readonly path: string | undefined;
  /** A `*` in the path stands for any text within a name. */
  readonly isGlob?: boolean | undefined;
  /** It also reaches everything below the path. */
  readonly isTree?: boolean | undefined;
  /** The shell opens it, so a rule for the program does not cover it. */
  readonly isRedirect?: boolean | undefined;
  /** An argument of an unknown program, which counts only if such a file exists. */
  readonly isGuess?: boolean | undefined;
  readonly isRemoval?: boolean | undefined;
  /** Git runs here, and obeys the configuration of whichever repository it finds. */
  readonly isRepository?: boolean | undefined;
  /** Asks git which files' content it may print from that repository. `undefined` if that cannot be told. */
  readonly listPrinted?: ((query: PrintedQuery) => Promise<readonly string[] | undefined>) | undefined;
}

/** One program that a command would run. */
export interface CommandPart {
  /** What allow rules are matched against: the part without harmless wrappers and variables. Never empty. */
  readonly forms: readonly string[];
  /** What deny and ask rules are matched against: every way to spell it. */
  readonly spellings: readonly string[];
  /** If some of its words are known only when it runs: the text before the first of them. */
  readonly knownStart?: string | undefined;
  /** "reads" and "edits" do nothing but access `files`. No wildcard rule approves "runs_anything". */
  readonly effect: "reads" | "edits" | "unknown" | "runs_anything";
  readonly files: readonly FileAccess[];
  /** Another part runs it, as `sudo` would, and whatever approves that one approves this one. */
  readonly isCovered?: boolean | undefined;
  /** It uses a variable that the command itself did not set. */
  readonly usesEnvironment?: boolean | undefined;
  /** The specifier of a rule that would allow it, if there is one worth keeping. */
  readonly suggestion?: string | undefined;
}

export interface CommandAnalysis {
  readonly parts: readonly CommandPart[];
  /** Why `parts` may be incomplete, as a phrase that follows "because". */
  readonly unclear?: string | undefined;
  /** It may leave the shell in another directory. */
  readonly movesShell: boolean;
}

/** Says what a shell command would do, without running it or looking at any file. */
export type AnalyzeCommand = (
  command: string,
  place: { readonly directory: string; readonly home: string },
) => CommandAnalysis;
