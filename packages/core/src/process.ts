export type Env = Readonly<Record<string, string | undefined>>;

export interface ProcessSpec {
  readonly program: string;
  readonly args: readonly string[];
  readonly cwd: string;
  /** Laid over the host's environment, from which provider keys are removed. `undefined` unsets. */
  readonly env: Env;
  /** Without it, standard input is empty. An iterable keeps it open until its end. */
  readonly stdin?: string | AsyncIterable<string> | undefined;
}

export interface ProcessExit {
  readonly code: number | null;
  readonly signal: string | null;
}

/** A process at the head of its own group, with no terminal. Read both streams, or it may block. */
export interface ChildProcess {
  readonly stdout: AsyncIterable<Uint8Array>;
  readonly stderr: AsyncIterable<Uint8Array>;
  readonly exited: Promise<ProcessExit>;
  /** Whether any process of the group is left. */
  isAlive(): boolean;
  /** Ends the whole group, by force if need be. */
  kill(): Promise<void>;
}

/** Rejects if the program cannot be started. */
export type Spawn = (spec: ProcessSpec) => Promise<ChildProcess>;
